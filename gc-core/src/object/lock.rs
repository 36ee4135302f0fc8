//! The head of a lock inside an object.
//!
//! What is under a lock can change variant, so its slots are no part of the object's slot map.
//! The map names the lock's first word instead, and that word leads to them.
//!
//! Invariant `lock-not-slot`: no slot under a lock is remembered by address; its outermost lock is.

use super::shape::trace_value;
use super::{Object, Origin, RawSlot, Trace, Visitor, Word};
use crate::base::{Address, Bytes};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Finds the slots under a lock of one type.
#[repr(align(4))]
pub(crate) struct LockTracer {
    offset: Bytes,
    trace: unsafe fn(Address, &mut Visitor<'_>),
}

impl LockTracer {
    /// For a `T` that lies `offset` bytes after the start of its lock.
    pub(crate) const fn of<'gc, T: Trace<'gc>>(offset: Bytes) -> Self {
        Self { offset, trace: trace_value::<T> }
    }
}

#[repr(C)]
pub(crate) struct RawLock {
    first: AtomicUsize,
    /// The number of readers, or `WRITER`.
    state: AtomicUsize,
}

const WRITER: usize = usize::MAX;

impl RawLock {
    /// # Safety
    ///
    /// The lock is only used with a value after it as `tracer` describes.
    #[inline]
    pub(crate) unsafe fn new(tracer: &'static LockTracer) -> Self {
        let first = Word::lock(Address::of(tracer));
        Self { first: AtomicUsize::new(first.0), state: AtomicUsize::new(0) }
    }

    #[inline]
    pub(crate) fn slot(&self) -> RawSlot {
        RawSlot::of(&self.first)
    }

    /// Acquire, here and in `try_write`: pairs with the unlocks.
    #[inline]
    pub(crate) fn try_read(&self) -> bool {
        self.state.fetch_update(Acquire, Relaxed, |readers| readers.checked_add(1)).is_ok()
    }

    #[inline]
    pub(crate) fn try_write(&self) -> bool {
        self.state.compare_exchange(0, WRITER, Acquire, Relaxed).is_ok()
    }

    #[inline]
    pub(crate) fn unlock(&self, writer: bool) {
        if writer {
            self.state.store(0, Release);
        } else {
            self.state.fetch_sub(1, Release);
        }
    }

    /// Visits the references under the lock, unless it has a writer. A writer applies the barriers
    /// to every slot before and after, so nobody need come back. No writer exists in a pause.
    #[inline(never)]
    pub(super) fn each_reference(&self, origin: Origin, visit: &mut dyn FnMut(RawSlot, Object)) {
        if self.try_read() {
            // SAFETY: we are a reader.
            unsafe { self.each_reference_held(origin, visit) };
            self.unlock(false);
        }
    }

    /// # Safety
    ///
    /// The caller holds the lock, and has not lent the value mutably.
    pub(crate) unsafe fn each_reference_held(
        &self,
        origin: Origin,
        visit: &mut dyn FnMut(RawSlot, Object),
    ) {
        let Some(tracer) = self.slot().load().lock_tracer() else { return };
        // SAFETY: `new` put a tracer there, which describes the value.
        unsafe {
            let tracer = &*tracer.pointer::<LockTracer>();
            let visitor =
                &mut Visitor(&mut |slot: RawSlot| slot.each_reference(origin, &mut *visit), origin);
            (tracer.trace)(Address::of(self) + tracer.offset, visitor);
        }
    }
}
