//! The one copy routine.
//!
//! A worker copies first and then races to install the forwarding header, so nobody ever waits. A
//! copy that finds no room, for the object or for the task of scanning it, leaves the object where
//! it is; its region is then promoted in place.

use super::Parts;
use super::trace::Tracer;
use crate::allocate::{Buffer, Buffers, Generation};
use crate::base::{Address, Bytes};
use crate::object::{Header, Object, RawSlot, Word};
use crate::space::{Access, Flags};
use core::sync::atomic::Ordering::Relaxed;

/// Where a copy goes, and the buffer that must take it back if another worker's copy wins.
type Room = (*const Buffer, Address);

/// One worker's promotion buffers.
pub(super) struct Copier {
    /// For survivor regions, and for old ones.
    buffers: [Buffers; 2],
    /// Objects of this age are promoted.
    pub(super) tenure: u8,
    /// No more survivor regions are taken once they hold this much.
    pub(super) survivor_limit: Bytes,
    /// About how much one worker copied last time, plus how much this one has so far.
    pub(super) history: Bytes,
    /// The size of the young objects copied, by the age that they had.
    pub(super) copied: [Bytes; Header::MAX_AGE as usize + 1],
    /// There is no room left in survivor regions, and in old ones.
    exhausted: [bool; 2],
    attempts: usize,
}

impl Copier {
    pub(super) const fn new() -> Self {
        Self {
            buffers: [const { Buffers::new() }; _],
            tenure: 0,
            survivor_limit: Bytes::ZERO,
            history: Bytes::ZERO,
            copied: [Bytes::ZERO; _],
            exhausted: [false; _],
            attempts: 0,
        }
    }

    pub(super) fn retire(&self, parts: &Parts) {
        for buffer in self.buffers.iter().flat_map(Buffers::leased) {
            parts.retire(buffer, drop);
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn allocate(&mut self, parts: &Parts, old: bool, leaf: bool, size: Bytes) -> Option<Room> {
        let buffer = self.buffers[usize::from(old)].small(leaf, size);
        buffer
            .bump(size)
            .map(|address| (&raw const *buffer, address))
            .or_else(|| self.refill(parts, old, leaf, size))
    }

    #[cold]
    fn refill(&mut self, parts: &Parts, old: bool, leaf: bool, size: Bytes) -> Option<Room> {
        let generation = if old { Generation::Old } else { Generation::Survivor };
        let (buffer, lane) =
            self.buffers[usize::from(old)].choose(&parts.space, generation, leaf, size);
        let mut address = buffer.bump(size).or_else(|| parts.next_hole(buffer, size, drop));
        if address.is_none() && !self.exhausted[usize::from(old)] {
            self.history += parts.retire(buffer, drop);
            if old || parts.supply.allocated(generation) < self.survivor_limit {
                address = parts.lease((buffer, lane), size, self.history, Access::Collector).ok();
            }
            self.exhausted[usize::from(old)] = address.is_none();
        }
        match address {
            Some(address) => Some((buffer, address)),
            None if old => None,
            None => self.allocate(parts, true, leaf, size),
        }
    }
}

impl Tracer<'_> {
    /// Moves `object`, of a region with `flags`, unless somebody has; and updates `slot`.
    #[inline(never)]
    pub(super) fn evacuate(&mut self, slot: RawSlot, object: Object, flags: Flags) -> Object {
        let header = object.header();
        let settled = if header.forwarded().is_some() || header.stays() {
            header
        } else {
            self.copy(object, header, flags)
        };
        let Some(copy) = settled.forwarded() else { return object };
        slot.store(Word::reference(copy).painted(self.colour));
        copy
    }

    /// Returns the header that `object` ends up with: forwarded, or staying.
    #[inline(always)]
    fn copy(&mut self, object: Object, header: Header, flags: Flags) -> Header {
        let plain = header.plain();
        let (shape, age) = (plain.shape(), plain.age());
        let (size, leaf) = (object.size(shape), shape.is_leaf());
        let was_old = flags.contains(Flags::OLD);
        let is_newest = || age == 0 && self.map().region(object.address()).keep.load(Relaxed);
        let old = was_old || age >= self.copier.tenure && !is_newest();

        if let Some(every) = self.parts.faults.fail_copy {
            self.copier.attempts += 1;
            if self.copier.attempts % every == 0 {
                return self.leave_in_place(object, header);
            }
        }
        let Some((buffer, address)) = self.copier.allocate(self.parts, old, leaf, size) else {
            return self.leave_in_place(object, header);
        };
        // SAFETY: the buffer is the copier's, which does not move during this call.
        let undo = || unsafe { (*buffer).set_cursor(address) };
        // SAFETY: the memory is ours, and is filled below.
        let copy = unsafe { Object::at(address) };
        // An object with an identity is scanned to wake the ephemerons that wait for it.
        let identity = header.entry();
        let scan = !leaf || identity.is_some();
        if scan && !self.push_to_scan(copy) {
            undo();
            return self.leave_in_place(object, header);
        }
        // SAFETY: as above. No mutator runs, and workers write only to objects that stay.
        unsafe {
            object.copy_to(
                copy,
                if identity.is_some() { header } else { header.older() },
                shape,
                size,
            )
        };

        let forwarding = Header::forwarding_to(copy);
        if let Err(winner) = self.settle(object, header, forwarding) {
            undo();
            if scan {
                self.unpush();
            }
            return winner;
        }
        if let Some(identity) = identity {
            identity.set_header(plain.older());
        }
        self.work += size.0 / 256;
        if !was_old {
            self.copier.copied[usize::from(age)] += size;
        }
        forwarding
    }

    #[inline(always)]
    fn settle(&self, object: Object, seen: Header, new: Header) -> Result<(), Header> {
        if self.shared {
            return object.swap_header(seen, new);
        }
        object.set_header(new);
        Ok(())
    }

    #[cold]
    fn leave_in_place(&mut self, object: Object, header: Header) -> Header {
        let staying = header.with_stays(true);
        if let Err(winner) = self.settle(object, header, staying) {
            return winner;
        }
        self.parts.counters.failed_copies.fetch_add(1, Relaxed);
        self.map().region(object.address()).touched.store(true, Relaxed);
        self.push_to_mark(object);
        staying
    }
}
