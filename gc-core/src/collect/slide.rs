//! Sliding compaction: carrying the plan out.
//!
//! New addresses come from the bitmaps alone, so each region's slots are updated and its objects
//! moved in one visit. A worker waits only for regions below its own, which others took earlier.

use super::Parts;
use crate::base::{Address, Bytes, Span, sanitizer};
use crate::host::Backoff;
use crate::object::{Object, RawSlot, Role, Word};
use crate::space::{Flags, Region};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

impl Parts {
    pub(super) fn slide(&self) {
        self.handles.start_pass();
        self.gang.lead(&|shift| {
            while let Some(block) = self.handles.next_in_pass() {
                let used = block.entries.iter().filter(|entry| entry.role() != Role::Free);
                used.for_each(|entry| self.update(entry.slot()));
                shift.proceed(block.entries.len());
            }
        });
        self.each_region_together(&|region| {
            let flags = self.space.map.flags(region.start);
            if !flags.contains(Flags::OLD) {
                return 0;
            }
            if flags.contains(Flags::LARGE) {
                self.slide_large(region, flags)
            } else {
                self.slide_small(region, flags)
            }
            self.space.geometry.region.0 / 64
        });
    }

    fn slide_small(&self, region: &Region, flags: Flags) {
        let (space, span) = (&self.space, self.space.map.span(region));
        if !flags.contains(Flags::LEAF) {
            space.live().objects(span).for_each(|(object, _)| {
                object.each_slot(space.map.origin(), |slot| self.update(slot))
            });
        }
        if !flags.contains(Flags::MOVING) {
            return;
        }
        let mut to = Address(0);
        let split = Address(region.plan.split.load(Relaxed));
        for (object, size) in space.live().objects(span) {
            if to.0 == 0 || object.address() == split {
                to = self.forwarded(object).address();
                self.await_vacancy(Span::at(to, size), span.start);
            }
            Self::move_object(object, to, size);
            to = to + size;
        }
        // Release: pairs with `await_vacancy`; our reads here come before others' writes.
        region.touched.store(true, Release);
    }

    /// A large object that stays is updated a region at a time, so that workers share it.
    fn slide_large(&self, region: &Region, flags: Flags) {
        let map = self.space.map;
        let moving = flags.contains(Flags::MOVING);
        if moving && region.run_length() == 0 {
            return;
        }
        // SAFETY: a large object starts its run, and only this worker moves it.
        let object = unsafe { Object::at(map.head(region).start) };
        let (header, window) =
            (object.header().plain(), if moving { map.run_span(region) } else { map.span(region) });
        if !header.is_inert() {
            // An element can straddle two windows, and a slot must be updated only once.
            let update =
                |slot: RawSlot| _ = window.contains(slot.address()).then(|| self.update(slot));
            object.each_slot_near(header.shape(), window, map.origin(), update);
        }
        if moving {
            let to = self.forwarded(object).address();
            self.await_vacancy(Span::at(to, region.occupied()), region.start);
            // The value keeps its offset unless its alignment is above a region's.
            if to != region.start && header.shape().align <= self.space.geometry.region {
                // SAFETY: the plan gives `to` to this object alone, and what was there has left.
                unsafe { self.space.slide_run(region.start, to, region.occupied()) };
            } else {
                Self::move_object(object, to, region.occupied());
            }
            let first = map.number_of(region);
            (first..first + region.run_length())
                .for_each(|number| map.region_number(number).touched.store(true, Release));
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn move_object(object: Object, to: Address, size: Bytes) {
        if to != object.address() {
            sanitizer::allow(Span::at(to, size));
            // SAFETY: the plan gives `to` to this object alone, and what was there has left.
            unsafe { object.copy_to(Object::at(to), object.header(), object.shape(), size) };
        }
    }

    /// Waits until the regions of `span` that lie below `own` have been emptied.
    fn await_vacancy(&self, span: Span, own: Address) {
        let mut backoff = Backoff::new(self.space.platform);
        let mut start = span.start.align_down(self.space.geometry.region);
        while start < span.end.min(own) {
            if self.space.map.region(start).touched.load(Acquire) {
                start = start + self.space.geometry.region;
            } else {
                backoff.snooze();
            }
        }
    }

    #[cfg_attr(target_pointer_width = "64", inline(always))]
    fn update(&self, slot: RawSlot) {
        slot.each_reference(self.space.map.origin(), |slot, target| {
            if self.space.map.flags(target.address()).contains(Flags::MOVING) {
                slot.store(Word::reference(self.forwarded(target)).painted(self.colour()));
            }
        });
    }

    /// Where an object of a moving region goes. A large one has no live bytes before it.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub(super) fn forwarded(&self, object: Object) -> Object {
        let plan = &self.space.map.region(object.address()).plan;
        let second = object.address().0 >= plan.split.load(Relaxed);
        let base = plan.bases[usize::from(second)].load(Relaxed);
        // SAFETY: the object is there once the compaction ends, and nothing looks before.
        unsafe { Object::at(Address(base.wrapping_add(self.live_before(object.address()).0))) }
    }
}
