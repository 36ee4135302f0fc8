//! What a mutator or a worker jots down for the collector.

use super::Parts;
use crate::base::Address;
use crate::object::{Object, RawSlot};
use crate::space::{Flags, Log, Packet};

/// Flushed before a pause does anything else.
#[derive(Default)]
pub(crate) struct Notes {
    young: Log,
    candidates: Log,
    /// Old objects for the marker.
    shaded: Log,
}

impl Notes {
    /// Remembers that the old `slot` leads to `target`, whose region has the watched `flags`.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn remember(&self, parts: &Parts, slot: RawSlot, target: Object, flags: Flags) {
        if flags.contains(Flags::YOUNG) {
            parts.remembered.add_young(&parts.space, &self.young, slot);
        } else if !parts.space.map.same_region(slot.address(), target.address()) {
            parts.remembered.add_candidate(&parts.space, &self.candidates, slot);
        }
    }

    /// Has the marker reach `object`, if it is old. Young objects are newer than the marking.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(crate) fn shade(&self, parts: &Parts, object: Object) {
        if parts.space.map.flags(object.address()).contains(Flags::OLD)
            && !self.shaded.push(object.address().0)
        {
            self.shade_slowly(parts, object);
        }
    }

    #[cold]
    fn shade_slowly(&self, parts: &Parts, object: Object) {
        // Most are marked by now. Leaving those out here keeps the marker's list short.
        let marks = parts.space.marks();
        if let Some(mut packet) = self.shaded.take() {
            packet.retain(|word| !marks.get(Address(word)));
            if packet.len() < Packet::CAPACITY / 2 {
                packet.push(object.address().0);
                return self.shaded.put(packet);
            }
            parts.old.pool.give(packet);
        }
        if parts.old.pool.len() >= parts.stack_limit()
            || !self.shaded.restart(&parts.space, object.address().0)
        {
            parts.old.grey.overflow(parts, object);
        }
    }

    pub(crate) fn flush(&self, parts: &Parts) {
        parts.remembered.flush_young(&self.young);
        parts.remembered.refine(&parts.space, &self.candidates);
        if let Some(packet) = self.shaded.take() {
            parts.old.pool.give(packet);
        }
    }
}
