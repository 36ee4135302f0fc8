//! Why a program stopped.

use alloc::boxed::Box;
use alloc::collections::TryReserveError;
use alloc::string::{String, ToString};
use core::fmt;
use gc_core::{Full, OutOfMemory};

/// Why a program stopped, and where.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    /// The line of a token that cannot be read, or else the first of the top-level form.
    pub line: usize,
    /// What went wrong.
    pub problem: Problem,
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// The text is not a program.
    #[error("syntax error: {0}")]
    Syntax(String),
    /// A wrong type or count, an unbound variable, an overflow, or a call of `error`.
    #[error("{0}")]
    Runtime(String),
    /// The heap filled up with this many calls unfinished.
    #[error("recursion too deep: out of memory with {0} calls unfinished")]
    Recursion(usize),
    /// The heap filled up.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The reader or the compiler ran out of the memory that they take from the global allocator.
    #[error("out of memory: the expression is too large or too deeply nested to compile")]
    TooLarge,
    /// The console refused output.
    #[error("cannot write the output")]
    Output,
    /// The console asked for the program to stop.
    #[error("interrupted")]
    Interrupted,
}

/// Why work inside a scope ended early.
pub enum Stop<'gc> {
    /// Routine: the heap collects, and the work is tried again.
    Full(Full<'gc>),
    Problem(Box<Problem>),
}

pub type Attempt<'gc, T = ()> = Result<T, Stop<'gc>>;

/// Separates what the heap handles from what the program's user must hear of.
#[inline]
pub fn sort<T>(attempt: Attempt<'_, T>) -> Result<Result<T, Problem>, Full<'_>> {
    match attempt {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Problem(problem)) => Ok(Err(*problem)),
        Err(Stop::Full(full)) => Err(full),
    }
}

impl Stop<'_> {
    #[cold]
    pub fn syntax(message: impl fmt::Display) -> Self {
        Problem::Syntax(message.to_string()).into()
    }

    #[cold]
    pub fn runtime(message: impl fmt::Display) -> Self {
        Problem::Runtime(message.to_string()).into()
    }
}

impl<'gc> From<Full<'gc>> for Stop<'gc> {
    #[inline]
    fn from(full: Full<'gc>) -> Self {
        Self::Full(full)
    }
}

impl From<Problem> for Stop<'_> {
    fn from(problem: Problem) -> Self {
        Self::Problem(Box::new(problem))
    }
}

impl From<TryReserveError> for Stop<'_> {
    fn from(_: TryReserveError) -> Self {
        Problem::TooLarge.into()
    }
}

impl From<fmt::Error> for Stop<'_> {
    fn from(_: fmt::Error) -> Self {
        Problem::Output.into()
    }
}
