//! The safe API: branded scopes that allocate, then publish.

mod access;
mod alloc;
mod array;
mod collecting;
pub mod collections;
mod dynamic;
mod finalize;
mod gc;
mod heap;
pub mod inspect;
mod kind;
mod lock;
mod mutator;
mod pin;
pub mod raw;
mod root;
mod scope;
mod shared_bytes;
mod slot;
mod steps;
mod weak;

pub use alloc::Place;
pub use dynamic::DynOf;
pub use finalize::{FinalizationQueue, Watch};
pub use gc::{Gc, Pointee};
pub use heap::{DefaultPlatform, Heap};
pub use kind::{IntOr, Kind, Narrow, Opt, Req, Tagged};
pub use lock::Lock;
pub use mutator::{Input, Mutator};
pub use pin::{Pin, PinnedBuffer};
pub use root::Root;
pub use scope::{Cx, Full, Tx, View};
pub use slot::Slot;
pub use weak::{Ephemeron, Weak};

/// Makes `'gc` invariant, so that no scope's brand converts to another's.
type Brand<'gc> = core::marker::PhantomData<fn(&'gc ()) -> &'gc ()>;

/// Names `T` invariantly, without owning one.
type Invariant<T> = core::marker::PhantomData<fn(*const T) -> *const T>;
