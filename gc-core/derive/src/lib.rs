//! `#[derive(Trace)]` for `gc-core`.
//!
//! The macro sees only tokens, which aliases and macros can disguise. So its own checks are there
//! for their messages, and all that soundness needs is left for the compiler to prove about the
//! generated code.

mod rebrand;
mod shape;
mod trace;

use proc_macro::TokenStream;
use shape::Shape;
use syn::{DeriveInput, parse_macro_input};

/// Lets a struct or an enum live in a heap, by implementing `Trace` and `Rebrand`.
///
/// - The type has at most one lifetime, the brand of its slots.
/// - Every field is `Trace` at that brand, or is `'static` and marked `#[trace(skip)]`.
/// - Type parameters change brand with the type: `List<'gc, T>` in the scope `'a` is
///   `List<'a, T::At<'a>>`. A parameter stays as it is, and must be `'static` for the type to be
///   rooted, if it is declared `'static`, appears in a skipped field, or has a bound on one of
///   its associated types.
/// - Unions and packed types are refused.
#[proc_macro_derive(Trace, attributes(trace))]
pub fn derive_trace(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    match Shape::of(&input) {
        Ok(shape) => [trace::implement(&shape), rebrand::implement(&shape)]
            .into_iter()
            .map(TokenStream::from)
            .collect(),
        Err(error) => error.into_compile_error().into(),
    }
}
