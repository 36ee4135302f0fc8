//! A safe, compacting garbage collector for kernels and bare metal.
//!
//! A [`Heap`] takes its memory from a [`PageProvider`](host::PageProvider). Each CPU or thread
//! attaches a [`Mutator`], and uses objects inside [scopes](Mutator::run). Objects derive
//! [`Trace`](macro@Trace), refer to each other through [`Slot`]s, and are kept between scopes by
//! [`Root`]s.
//!
//! | Feature | Adds |
//! |---|---|
//! | `std` | the `mmap` provider, the hosted platform, and the heap's own threads |
//! | `log` | an observer that writes a line for each collection to the `log` crate |
//! | `x86_64` | a provider that maps and unmaps frames through page tables |

#![no_std]
#![warn(missing_docs)]

#[cfg(any(test, feature = "std"))]
extern crate std;

// The collections derive `Trace`, whose output names this crate.
extern crate self as gc_core;

// Each module imports only from those before it.
mod base;

pub mod host;

mod object;

mod space;

mod allocate;

mod work;

mod collect;

mod barrier;

mod policy;

pub mod observe;

mod collector;

mod api;

pub use api::{
    Cx, DefaultPlatform, Full, Gc, Heap, Input, Mutator, Place, Pointee, Root, Tx, View,
};
pub use api::{DynOf, Ephemeron, FinalizationQueue, Lock, Pin, PinnedBuffer, Watch, Weak};
pub use api::{IntOr, Kind, Narrow, Opt, Req, Slot, Tagged};
pub use api::{collections, inspect, raw};
pub use base::{Address, Bytes, Span};
pub use collect::{Corruption, Faults, Phase, Verified};
#[cfg(feature = "std")]
pub use collector::Threads;
pub use collector::{Balanced, Collector, Config, LowLatency, Stationary, Sweeping, Throughput};
pub use collector::{Cause, OutOfMemory, SetupError, WouldBlock};
pub use gc_core_derive::Trace;
pub use object::{MAX_ALIGN, Number, Numeric, Untraced, Zeroed};
pub use object::{Rebrand, SlotMap, Trace, Visitor};
pub use observe::{Pauses, RegionKind, RegionUse, Stats};
pub use work::InsideScope;
