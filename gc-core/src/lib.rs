//! A garbage collector for kernels and bare metal.

#![no_std]
#![warn(missing_docs)]

#[cfg(any(test, feature = "std"))]
extern crate std;

mod base;
pub mod host;
mod object;

pub use base::{Address, Bytes, Span};
pub use gc_core_derive::Trace;
pub use object::{Number, Numeric, Untraced, Zeroed};
pub use object::{Rebrand, SlotMap, Trace, Visitor};
