//! Card tables: one byte for each card of the heap.

use super::{CARD, Region, Space};
use crate::base::{Address, Bytes, Span};
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::{Relaxed, Release};

/// Every address given to it must lie in a committed region.
#[derive(Clone, Copy)]
pub(crate) struct Cards(pub(super) usize);

impl Cards {
    #[inline(always)]
    pub(crate) fn card(self, address: Address) -> &'static AtomicU8 {
        // SAFETY: a region's cards are committed with it.
        unsafe { &*Address(self.0.wrapping_add(address.0 / CARD.0)).pointer() }
    }

    pub(super) fn clear(self, span: Span) {
        for start in (span.start.0..span.end.0).step_by(CARD.0) {
            self.card(Address(start)).store(0, Relaxed);
        }
    }
}

impl Space {
    /// Has the marked objects that touch `span` scanned again.
    ///
    /// Release: pairs with the swaps that clean a card and a region, so that the scan sees the
    /// mark or the store that came before this call.
    #[inline]
    pub(crate) fn make_grey(&self, span: Span) {
        let mut card = span.start.align_down(CARD);
        while card < span.end {
            self.map.grey.card(card).store(1, Release);
            self.map.region(card).grey.store(true, Release);
            card = card + CARD;
        }
    }

    /// Cleans both card tables for `region`, which nobody else is using.
    pub(crate) fn clean_cards(&self, region: &Region) {
        if region.dirty.load(Relaxed) != 0 {
            region.dirty.store(0, Relaxed);
            self.map.cards.clear(self.map.span(region));
        }
        if region.grey.load(Relaxed) {
            region.grey.store(false, Relaxed);
            self.map.grey.clear(self.map.span(region));
        }
    }
}

const _: () = assert!(CARD.0 == Bytes::WORD.0 * usize::BITS as usize, "one bitmap word per card");
