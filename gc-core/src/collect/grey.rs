//! Grey cards: marked objects that must be scanned, for the first time or again.
//!
//! An object gets here when no work list has room for it, or when it changes under incremental
//! marking. Grey cards are scanned in passes, once the lists are empty. So the extra work follows
//! the cards, and not the size of the heap. A few objects wait in the worker's own queue first, or
//! with no list at all each link of a chain would cost a pass.

use super::Parts;
use super::trace::{QUANTUM, Tracer};
use crate::base::{Bytes, Span};
use crate::object::Object;
use crate::space::{CARD, Space};
use crate::work::passes::{Passes, raise, take};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// One trace's passes over its grey cards.
pub(super) struct Grey {
    regions: Passes,
    /// How many passes have begun.
    pub(super) passes: AtomicUsize,
}

impl Grey {
    pub(super) fn new() -> Self {
        Self { regions: Passes::new(), passes: 0.into() }
    }

    /// Has the marked objects that touch `span` scanned. The scan sees all that came before.
    #[inline]
    pub(super) fn add(&self, space: &Space, span: Span) {
        let (map, mut next) = (&space.map, span.start.align_down(CARD));
        while next < span.end {
            let card = next;
            next = card + CARD;
            debug_assert!(!map.flags(card).is_empty(), "invariant `free-is-clean`");
            raise(map.grey.card(card));
            if next >= span.end || !map.same_region(card, next) {
                raise(&map.region(card).grey);
            }
        }
        self.regions.request();
    }

    /// Marks `object`, for which no list had room.
    #[cold]
    pub(super) fn overflow(&self, parts: &Parts, object: Object) {
        parts.counters.overflows.fetch_add(1, Relaxed);
        self.mark(&parts.space, object, true);
    }

    /// Marks `object` at once, and leaves its scan to a pass. Returns its size if it was unmarked.
    pub(super) fn mark(&self, space: &Space, object: Object, shared: bool) -> Bytes {
        let size = object.size(object.shape());
        if !space.marks().set(space.bits_of(object.address(), size), shared) {
            return Bytes::ZERO;
        }
        // A large object is scanned card by card; any other, whole from any one of its cards.
        let whole = size > space.geometry.large() && !object.shape().is_leaf();
        self.add(space, Span::at(object.address(), if whole { size } else { Bytes::WORD }));
        size
    }

    pub(super) fn has_work(&self, space: &Space) -> bool {
        self.regions.has_work(space.extent())
    }

    /// False if no pass is needed.
    fn begin_pass(&self) -> bool {
        let needed = self.regions.begin();
        if needed {
            self.passes.fetch_add(1, Relaxed);
        }
        needed
    }
}

/// Objects to mark for which no list had room, oldest first: that way a chain whose links have
/// branches does not fill it.
#[derive(Default)]
pub(super) struct Spill([Option<Object>; 8]);

impl Spill {
    fn pop(&mut self) -> Option<Object> {
        let oldest = self.0[0].take()?;
        // Not `rotate_left`, which takes a large frame and links `memmove`.
        self.0 = core::array::from_fn(|index| self.0.get(index + 1).copied().flatten());
        Some(oldest)
    }
}

impl Tracer<'_> {
    /// Sees to the marking of `object`, for which no list had room.
    #[cold]
    pub(super) fn overflow(&mut self, object: Object) {
        self.parts.counters.overflows.fetch_add(1, Relaxed);
        match self.spill.0.iter_mut().find(|place| place.is_none()) {
            Some(place) => *place = Some(object),
            None => self.make_grey(object),
        }
    }

    /// Marks and scans a quantum of the spill; false if it was empty.
    pub(super) fn mark_spill(&mut self) -> bool {
        (0..QUANTUM).map_while(|_| self.spill.pop().map(|object| self.mark(object))).count() != 0
    }

    /// Leaves the spill to any worker.
    pub(super) fn hand_over_spill(&mut self) {
        while let Some(object) = self.spill.pop() {
            self.make_grey(object);
        }
    }

    fn make_grey(&mut self, object: Object) {
        self.marked += self.trace.grey.mark(&self.parts.space, object, self.shared);
    }

    /// Scans the grey cards of one region; false if no pass is under way and none is needed.
    pub(super) fn scan_grey_region(&mut self) -> bool {
        let space = &self.parts.space;
        let Some(number) = self.trace.grey.regions.next(|| space.extent()) else {
            return self.trace.grey.begin_pass();
        };
        let region = self.map().region_number(number);
        let ours = self.map().flags(region.start).intersects(self.masks.copy | self.masks.mark);
        if ours && take(&region.grey) {
            let take = |address| take(space.map.grey.card(address));
            let mut scan = |object, window| self.scan_unusual(object, Some(window));
            let walked = space.each_on_cards(region, space.marks(), take, &mut scan);
            self.work += QUANTUM + walked;
        }
        true
    }
}
