//! Barriers for values under a lock, where any slot may change without our seeing it.

use super::Barrier;
use crate::base::{Bytes, Span};
use crate::collect::Marking;
use crate::object::{RawLock, RawSlot};
use crate::space::Flags;
use core::cell::Cell;
use core::{iter, ptr};

/// A lock that this mutator holds. Dropping it unlocks, on unwinding too.
struct Held<'a> {
    barrier: &'a Barrier,
    lock: &'a RawLock,
    /// The lock and its value.
    span: Span,
    writer: bool,
    outer: *const Held<'static>,
}

/// The locks that a mutator holds, innermost first. The records are on its stack.
#[derive(Default)]
pub(super) struct OpenLocks(Cell<*const Held<'static>>);

impl OpenLocks {
    /// What to remember for `slot`: the outermost lock around it, or else itself.
    #[inline(always)]
    pub(super) fn holder_of(&self, slot: RawSlot) -> RawSlot {
        // SAFETY: a record is listed only while `with_lock` keeps it in place.
        let follow = |held: *const Held<'static>| unsafe { held.as_ref() };
        let held = iter::successors(follow(self.0.get()), |held| follow(held.outer));
        held.filter(|held| held.span.contains(slot.address()))
            .last()
            .map_or(slot, |held| held.lock.slot())
    }
}

impl Barrier {
    /// Runs `access` and then unlocks `lock`, which with its value covers `span`.
    ///
    /// # Safety
    ///
    /// The caller holds the lock, as `writer` says, and lends its value only inside `access`.
    #[inline]
    pub(crate) unsafe fn with_lock<R>(
        &self,
        lock: &RawLock,
        span: Span,
        writer: bool,
        access: impl FnOnce() -> R,
    ) -> R {
        let held = Held { barrier: self, lock, span, writer, outer: self.open_locks.0.get() };
        self.open_locks.0.set(ptr::from_ref(&held).cast());
        if writer && self.marking.get() == Marking::Snapshot {
            // SAFETY: the caller's promise.
            unsafe {
                lock.each_reference_held(&mut |_, target| self.notes.shade(self.parts, target))
            };
        }
        access()
    }

    /// After a write, with the lock free again so that the collector can look under it.
    #[inline(never)]
    fn wrote(&self, lock: RawSlot) {
        let holder = self.open_locks.holder_of(lock);
        // The marker may have passed the lock by while we held it.
        self.parts.revisit(Span::at(holder.address(), Bytes::WORD));
        // Once is enough for the young set.
        let mut remembered = Flags::empty();
        lock.each_reference(|_, target| {
            let flags = self.parts.space.map.flags(target.address());
            if flags.intersects(self.watched.get() - remembered) {
                self.notes.remember(self.parts, holder, target, flags);
                remembered |= flags & Flags::YOUNG;
            }
        });
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.barrier.open_locks.0.set(self.outer);
        self.lock.unlock(self.writer);
        if self.writer && !self.barrier.is_off() && self.barrier.is_old(self.lock.slot()) {
            self.barrier.wrote(self.lock.slot());
        }
    }
}
