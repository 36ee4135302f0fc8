//! Stands in for `core::sync::atomic`.

pub(crate) use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};
pub(crate) use loom::sync::atomic::{Ordering, fence};
use std::cell::Cell;
use std::ops::Deref;

thread_local! {
    /// Whether the model has a remote fence. All threads of a model share one real thread.
    pub(crate) static ASYMMETRIC: Cell<bool> = const { Cell::new(false) };
}

/// Against a remote fence, a compiler fence acts as a real one; without, it orders nothing.
pub(crate) fn compiler_fence(order: Ordering) {
    if ASYMMETRIC.get() {
        fence(order);
    }
}

/// `loom` treats `SeqCst` accesses as `AcqRel`, which is too weak for a signal. This restores their
/// order as POWER's compilers do, with a fence before each load.
#[derive(Default)]
pub(crate) struct AtomicU32(loom::sync::atomic::AtomicU32);

impl AtomicU32 {
    pub(crate) fn load(&self, order: Ordering) -> u32 {
        if order == Ordering::SeqCst {
            fence(order);
        }
        self.0.load(order)
    }
}

impl Deref for AtomicU32 {
    type Target = loom::sync::atomic::AtomicU32;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
