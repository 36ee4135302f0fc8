//! The words that stores overwrite under snapshot marking, on their way to the marker.
//!
//! Most lead to marked objects. Finding that out misses the cache in the bitmap, so the marker does
//! it where it can, and a mutator only if the marker falls behind.

use super::Parts;
use super::trace::Tracer;
use crate::object::{Object, Word};
use crate::space::{Flags, Packet};
use core::iter;

/// Whether stores log such words. With 32-bit words the size of the code counts for more, and each
/// store has its old target shaded at once.
pub(crate) const LOGS_WORDS: bool = usize::BITS == 64;
/// The most packets that wait for the marker, and that it reads for each quantum of its own work.
const BACKLOG: usize = 64;
const SHARE: usize = 8;

impl Parts {
    /// Whether the marker can take another packet.
    pub(crate) fn takes_overwritten(&self) -> bool {
        self.overwritten.len() < BACKLOG.min(self.stack_limit() / 2)
    }

    /// Empties `packet`, and calls `shade` with those of its targets that may be unmarked.
    #[inline]
    pub(crate) fn sift(&self, packet: &mut Packet, shade: impl FnMut(Object)) {
        let (marks, colour) = (self.space.marks(), self.colour());
        // First, and with no branch on a mark, so that the misses overlap.
        packet.retain(|word| Word(word).fresh(colour).is_none_or(|it| !marks.get(it.address())));
        iter::from_fn(|| packet.pop()).filter_map(|word| self.resolve(Word(word))).for_each(shade);
    }
}

impl Tracer<'_> {
    /// Reads some of the packets that wait; false if there are none. It counts as no work, or a
    /// mutator that stores much would seem to be keeping up with the marking.
    #[inline(never)]
    pub(super) fn read_overwritten(&mut self) -> bool {
        let parts = self.parts;
        if self.masks.mark != Flags::OLD {
            return false;
        }
        let read = |mut packet| {
            parts.sift(&mut packet, |old| self.push_to_mark(old));
            packet.free(&parts.space);
        };
        (0..SHARE).map_while(|_| parts.overwritten.take()).map(read).count() != 0
    }
}
