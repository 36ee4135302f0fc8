//! References in 32 bits.
//!
//! A narrow slot holds zero for null, or else a quarter of its [`Word`]'s distance from the heap's
//! [`Origin`]. That leaves out the two tag bits, keeps the colour, and reaches 16 GiB.
//!
//! Invariant `narrow-reaches`: in a heap that is any larger, every narrow slot is null.
//!
//! With 32-bit words no slot counts as narrow, and the code for those falls away.

use super::Word;
use crate::base::{Bytes, Span};

/// Whether narrow slots differ from others on this target.
pub(crate) const NARROWS: bool = usize::BITS > u32::BITS;
const SHIFT: u32 = 2;

/// The address from which a heap's narrow slots count. It takes room only where there are any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin(#[cfg(target_pointer_width = "64")] core::num::NonZeroUsize);

impl Origin {
    /// A word before the `heap`, so that no object is at zero.
    #[inline(always)]
    pub(crate) fn of(heap: Span) -> Self {
        let _address = heap.start - Bytes::WORD;
        Self(
            // SAFETY: the tables come before the heap.
            #[cfg(target_pointer_width = "64")]
            unsafe {
                core::num::NonZeroUsize::new_unchecked(_address.0)
            },
        )
    }

    /// Whether narrow slots reach all of `heap`.
    pub(crate) fn reaches(heap: Span) -> bool {
        u32::try_from((heap.size() + Bytes::WORD).0 >> SHIFT).is_ok()
    }

    #[inline(always)]
    fn address(self) -> usize {
        #[cfg(target_pointer_width = "64")]
        return self.0.get();
        #[cfg(not(target_pointer_width = "64"))]
        0
    }

    /// What a narrow slot holds for `word`, which is null or a reference that it reaches.
    #[inline(always)]
    pub(crate) fn narrow(self, word: Word) -> u32 {
        if word == Word::NULL { 0 } else { ((word.0 - self.address()) >> SHIFT) as u32 }
    }

    #[inline(always)]
    pub(super) fn widen(self, bits: u32) -> Word {
        // SAFETY: `narrow` took the origin from an address. So the compiler knows this is not null.
        let reference = || Word(unsafe { self.address().unchecked_add((bits as usize) << SHIFT) });
        if bits == 0 { Word::NULL } else { reference() }
    }
}

#[cfg(test)]
#[cfg(target_pointer_width = "64")]
mod tests {
    use super::*;
    use crate::base::Address;

    #[test]
    fn the_largest_heap_that_is_reached_keeps_its_first_and_last_words_in_either_colour() {
        let heap = Span::at(Address(0x7FFF_FFF0_0000), Bytes((16 << 30) - 16));
        assert!(Origin::reaches(heap));
        assert!(!Origin::reaches(Span { end: heap.end + Bytes::WORD, ..heap }));
        let (origin, last) = (Origin::of(heap), heap.end.0 - 8);
        for word in [0, heap.start.0, heap.start.0 | 4, last, last | 4].map(Word) {
            assert_eq!(origin.widen(origin.narrow(word)), word);
        }
    }
}
