//! Collections whose storage is in the heap.
//!
//! | Type | Is |
//! |---|---|
//! | [`Vec`] | a growable vector |
//! | [`HashMap`] | a hash map, keyed by value or by [`Identity`] |
//! | [`WeakMap`] | a map whose entries last as long as their keys |
//! | [`Stack`] | a vector with a root of its own, for an interpreter's values |
//!
//! They hold [`Element`]s: references, small integers, numbers and tuples of these. The first three
//! can be objects by themselves, or fields of one.
//!
//! # Reserve, then insert
//!
//! `reserve` takes a [`Tx`](crate::Tx), and may ask for the scope to run again. It changes no
//! contents, so that does no harm. Insertions take a [`Cx`](crate::Cx), use the reserved room, and
//! cannot run out of memory. As in `std`, `reserve` counts from the present length: two calls do
//! not add up.
//!
//! Storage comes in chunks of 512 elements. Growing adds a chunk, and at worst copies one word for
//! each chunk there is, so it keeps no pause waiting for long. What visits every element, or
//! reserves room for many, takes time in proportion, all inside one scope.
//!
//! # Sharing
//!
//! Any number of mutators may read a collection at once. No change is atomic, `reserve` included.
//! A change that races with another access may lose, repeat or misplace elements, tear those wider
//! than a word, or take the room that another reserved, whose insertion then panics. It is still
//! memory-safe, and every call ends. To share changes, take a [`Lock<()>`](crate::Lock) around
//! them:
//!
//! ```
//! # use gc_core::{Bytes, Heap, Lock, Trace, collections::Vec, host::Mmap};
//! #[derive(Trace)]
//! struct Log<'gc> {
//!     lock: Lock<()>,
//!     lines: Vec<'gc, u32>,
//! }
//!
//! # let mut mutator = <Heap>::new(Mmap::new(), Bytes::mib(16))?.mutator()?;
//! let log = mutator.run(|tx| tx.root(tx.alloc(Log { lock: Lock::new(()), lines: Vec::new() })?))?;
//! mutator.run(|tx| {
//!     let log = log.get(tx);
//!     // Nothing allocates after the push, so it happens once.
//!     log.lock.write(tx.repeatable(), |()| {
//!         log.lines.reserve(tx, 1)?;
//!         log.lines.push(tx.repeatable(), 7);
//!         Ok(())
//!     })
//! })?;
//! assert_eq!(mutator.enter(|cx| log.get(cx).lines.len()), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chunks;
mod element;
mod identity;
mod map;
mod stack;
mod table;
mod vec;
mod weak_map;

pub use element::Element;
pub use identity::Identity;
pub use map::HashMap;
pub use stack::Stack;
pub use vec::Vec;
pub use weak_map::WeakMap;
