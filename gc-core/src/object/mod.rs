//! What an object looks like in memory.

mod trace;

pub use trace::{Rebrand, SlotMap, Trace, Visitor};
