//! The workloads, each as `bench/WORKLOADS.md` specifies it.
//!
//! A scope allocates before it stores. Where the specification has the other order, the random
//! numbers are still drawn in its order, and the object graph is the same.
//!
//! The contract lets a recursive function be inlined one level deep, which LLVM does not do by
//! itself. So each has its body in a `level` function, and applies that twice.
//! Each `run` stays out of line, so that a profile names it.

pub mod burst;
pub mod cache;
mod data;
pub mod gcbench;
pub mod graph;
mod node;
pub mod persistent;
pub mod phases;
pub mod queue;
pub mod splay;
pub mod tables;
pub mod text;
pub mod trees;
pub mod window;

/// The slot of the workloads that link small objects.
#[cfg(feature = "narrow")]
type Slot<'gc, T, K = gc_core::Opt> = gc_core::Slot<'gc, T, gc_core::Narrow<K>>;
#[cfg(not(feature = "narrow"))]
use gc_core::Slot;
