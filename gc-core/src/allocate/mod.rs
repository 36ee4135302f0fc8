//! Finding room for objects, for mutators and for copying alike.
//!
//! A buffer *leases* some cards of a region and bumps through the holes in them; a fresh region is
//! one hole. Objects enter the live map when their hole is *sealed*.

mod buffer;
mod holes;
mod supply;

pub(crate) use buffer::{Buffer, Buffers};
pub(crate) use holes::Survey;
pub(crate) use supply::{Generation, Lane, Supply};
