//! Vocabulary that knows nothing of heaps.

mod address;
mod bytes;

pub use address::{Address, Span};
pub use bytes::Bytes;
