//! The derive works without `unsafe`, and is not misled by names that a crate redefines.

#![forbid(unsafe_code)]
#![no_implicit_prelude]

extern crate self as core;
extern crate std;

use ::gc_core::{SlotMap, Trace};

mod marker {
    pub use ::std::marker::Sized;
}

mod gc_core {}

#[derive(Trace)]
struct Pair<T>(T, #[trace(skip)] u8);

// This crate has no `core::mem::offset_of!`, so compiling shows that the real one is used.
#[test]
fn a_crate_that_poses_as_core_is_not_asked_for_offsets() {
    std::assert_eq!(<Pair<u8> as Trace>::SLOTS, SlotMap::NONE);
}
