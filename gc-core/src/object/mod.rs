//! What an object looks like in memory.

mod compound;
mod described;
mod entry;
mod header;
mod layout;
mod lock;
mod narrow;
mod number;
mod plain;
mod reference;
mod shape;
mod slot;
mod trace;
mod value;
mod word;

pub use described::{BadType, Description, Layout, TraceFn, Type};
pub(crate) use entry::{Entry, Role};
pub(crate) use header::{Header, POISON};
pub(crate) use layout::Object;
pub(crate) use lock::{LockTracer, RawLock};
pub(crate) use narrow::{NARROWS, Origin};
pub use number::{Number, Numeric};
pub use plain::{Untraced, Zeroed};
pub(crate) use reference::Reference;
pub use shape::MAX_ALIGN;
pub(crate) use shape::{Form, Shape};
pub(crate) use slot::RawSlot;
pub use trace::{Rebrand, SlotMap, Trace, Visitor};
pub use value::Value;
pub(crate) use word::Colour;
pub use word::Word;
