//! A garbage collector for kernels and bare metal.

#![no_std]
#![warn(missing_docs)]

#[cfg(any(test, feature = "std"))]
extern crate std;

mod base;
pub mod host;
mod object;

pub use base::{Address, Bytes, Span};
pub use object::{Rebrand, SlotMap, Trace, Visitor};
