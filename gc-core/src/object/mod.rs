//! What an object looks like in memory.

mod compound;
mod number;
mod plain;
mod trace;

pub use number::{Number, Numeric};
pub use plain::{Untraced, Zeroed};
pub use trace::{Rebrand, SlotMap, Trace, Visitor};
