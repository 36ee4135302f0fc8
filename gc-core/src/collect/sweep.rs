//! Sweeping reads only bitmaps: it frees empty regions, and lists the holes in the others.

use super::Parts;
use crate::allocate::Survey;
use crate::base::Bytes;
use crate::base::list::Member;
use crate::space::{CARD, Flags, Region};
use core::sync::atomic::Ordering::Relaxed;

impl Parts {
    /// Whether `region`, which is in use, was old when the last marking ended and is not yet swept.
    #[inline]
    pub(super) fn awaits_sweep(&self, region: &Region) -> bool {
        self.space.map.flags(region.start).contains(Flags::OLD)
            && region.run_length() != 0
            && region.swept.load(Relaxed) != self.supply.epoch.load(Relaxed)
    }

    /// Sweeps one region, and returns the work that took; `None` if none is left.
    pub(super) fn sweep_next(&self) -> Option<usize> {
        let space = &self.space;
        let region = loop {
            let next = |number: usize| (number < space.extent()).then(|| number + 1);
            let region =
                space.map.region_number(self.sweep.fetch_update(Relaxed, Relaxed, next).ok()?);
            if self.awaits_sweep(region) {
                break region;
            }
        };
        let (flags, span) = (space.map.flags(region.start), space.map.span(region));
        // What was the live map becomes the next marking's marks.
        space.marks().clear(span);
        self.supply.stamp(space, region);
        // A candidate stays in its list, and nothing is allocated in it.
        let nominated = region.nominated.load(Relaxed);
        if !nominated {
            region.link().reset();
        }

        let mut live = if space.live().get(region.start) { region.occupied() } else { Bytes::ZERO };
        if !flags.contains(Flags::LARGE) {
            let survey = Survey::of(space, region);
            live = survey.live;
            self.counters.dark.fetch_add(survey.dark.0, Relaxed);
            space.set_occupied(region, live);
            if live != Bytes::ZERO && !nominated {
                self.supply.recycle(space, region, survey);
            }
        }
        self.counters.live.fetch_add(live.0, Relaxed);
        if live == Bytes::ZERO && !nominated {
            space.set_occupied(region, live);
            space.release(region);
        }
        Some(span.size().0 / CARD.0 / 4)
    }
}
