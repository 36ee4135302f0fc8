//! The snapshot barrier's quick way: a store logs the word that it overwrites, in a few inline
//! instructions. A call for each store would keep the CPU from overlapping its cache misses.

use super::Barrier;
use crate::object::{RawSlot, Word};
use crate::space::{Access, Packet};

impl Barrier {
    /// Logs what `slot` holds; false if there is no room. Racing stores may see the same old word,
    /// but one of them sees the snapshot's.
    #[inline(always)]
    pub(super) fn try_log_old(&self, slot: RawSlot) -> bool {
        let old = slot.load();
        self.overwritten.push_if(old.0, old != Word::NULL)
    }

    /// Makes room in the log if it has none, and there is a block for it.
    pub(super) fn renew_overwritten(&self) {
        let parts = self.parts;
        let mut packet = self.overwritten.take();
        // Young objects may move before the marker gets to them, so it is sent none.
        let sendable = || self.watched.get().is_empty() && parts.takes_overwritten();
        if let Some(full) = packet.take_if(|it| it.is_full() && sendable()) {
            parts.overwritten.give(full);
        } else if let Some(full) = packet.as_mut().filter(|it| it.is_full()) {
            self.sift(full);
        }
        if let Some(packet) = packet.or_else(|| Packet::new(&parts.space, Access::Interrupt)) {
            self.overwritten.put(packet);
        }
    }

    pub(super) fn flush_overwritten(&self) {
        if let Some(mut packet) = self.overwritten.take() {
            self.sift(&mut packet);
            packet.free(&self.parts.space);
        }
    }

    fn sift(&self, packet: &mut Packet) {
        self.parts.sift(packet, |old| self.notes.shade(self.parts, old));
    }
}
