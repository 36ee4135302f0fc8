//! Barriers for values under a lock, where any slot may change without our seeing it.

use super::Barrier;
use crate::base::{Bytes, Span};
use crate::collect::Marking;
use crate::object::{RawLock, RawSlot, SlotMap};
use crate::space::Flags;
use core::cell::Cell;
use core::{iter, ptr};

/// A lock that this mutator holds. Dropping it unlocks, on unwinding too.
struct Held<'a> {
    barrier: &'a Barrier,
    lock: &'a RawLock,
    /// The lock and its value.
    span: Span,
    /// Where in `span` the value's slots are.
    slots: SlotMap,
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
    /// Runs `access` and then unlocks `lock`, which with its value covers `span`, and has `slots`
    /// there.
    ///
    /// # Safety
    ///
    /// The caller holds the lock, as `writer` says, and lends its value only inside `access`.
    #[inline(always)]
    pub(crate) unsafe fn with_lock<R>(
        &self,
        lock: &RawLock,
        span: Span,
        slots: SlotMap,
        writer: bool,
        access: impl FnOnce() -> R,
    ) -> R {
        let held =
            Held { barrier: self, lock, span, slots, writer, outer: self.open_locks.0.get() };
        self.open_locks.0.set(ptr::from_ref(&held).cast());
        if writer && self.marking.get() == Marking::Snapshot {
            // Healed too: the marker passes a written lock by, and its slots can be moved out.
            let shade = &mut |slot, _| {
                self.parts
                    .follow(slot)
                    .into_iter()
                    .for_each(|old| self.notes.shade(self.parts, old))
            };
            // SAFETY: the caller's promise.
            unsafe { lock.each_reference_held(self.origin, shade) };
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
        lock.each_reference(self.origin, |_, target| {
            let flags = self.parts.space.map.flags(target.address());
            if flags.intersects(self.watched.get() - remembered) {
                self.notes.remember(self.parts, holder, target, flags);
                remembered |= flags & Flags::YOUNG;
            }
        });
    }
}

impl Held<'_> {
    /// Whether it is plain, without a call, that a write has left the collector nothing to learn.
    #[inline(always)]
    fn is_quiet(&self) -> bool {
        let barrier = self.barrier;
        let (map, mut quiet) =
            (&barrier.parts.space.map, barrier.marking.get() == Marking::Stopped);
        let mapped = RawSlot::each_in(self.span.start, self.slots, barrier.origin, |slot| {
            let word = slot.load();
            let flags = word.object().map_or(Flags::empty(), |target| map.flags(target.address()));
            quiet &= !word.is_lock() && !flags.intersects(barrier.watched.get());
        });
        mapped && quiet
    }
}

impl Drop for Held<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.barrier.open_locks.0.set(self.outer);
        let owes = self.writer
            && !self.barrier.is_off()
            && self.barrier.is_old(self.lock.slot())
            && !self.is_quiet();
        self.lock.unlock(self.writer);
        if owes {
            self.barrier.wrote(self.lock.slot());
        }
    }
}
