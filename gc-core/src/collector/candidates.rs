//! Garbage first: which old regions to evacuate, and when.
//!
//! After a sweep, if free regions are short, the sparsest regions are *nominated*: nothing more is
//! allocated in them. The next marking makes them *candidates*, and builds their remembered sets as
//! it goes. Once it has been swept, each young collection takes the few that pay best.

use super::Core;
use super::control::Policy;
use crate::allocate::Survey;
use crate::base::Bytes;
use crate::base::list::List;
use crate::collect::Phase;
use crate::policy::Predictor;
use crate::space::{Flags, Region};
use core::sync::atomic::Ordering::Relaxed;

/// How many candidates are compared for each choice. They are in rough order already.
const SHORTLIST: usize = 16;
/// The work of evacuating even an empty region.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub(super) struct Candidates {
    nominated: List<Region>,
    /// Empty, but other candidates' logs may name slots in them, so they are not freed yet.
    evacuated: List<Region>,
}

impl Core {
    /// After a sweep: how much to free by moving old objects; [`Bytes::MAX`] for all that can be.
    pub(super) fn deficit(&self, policy: &Policy) -> Bytes {
        let holes: Bytes = self.parts.supply.holes().into_iter().sum();
        let (dark, limit) = (Bytes(self.parts.counters.dark.load(Relaxed)), policy.sizing.limit());
        if policy.tidying && holes + dark > self.parts.space.in_use() / 16 {
            return Bytes::MAX;
        }
        let margin = match self.is_bypassed() {
            // Holes serve what is born old, and there is time to act if they do not.
            true if policy.sizing.headroom() > policy.sizing.live() => Bytes::ZERO,
            // Very short pauses mostly promote in place, which takes free regions and no holes.
            false if self.relocates() => limit / 8,
            _ => limit / 32,
        };
        (self.spoken_for(policy) + policy.nursery.footprint() + margin).saturating_sub(limit)
    }

    /// After a cycle: sets regions aside for the next to evacuate.
    pub(super) fn nominate(&self) {
        let (space, supply) = (&self.parts.space, &self.parts.supply);
        let holes: Bytes = supply.holes().into_iter().sum();
        let mut deficit = self.deficit(&self.policy.lock());
        if deficit == Bytes::ZERO || !self.choices.moves {
            return;
        }
        let mut room = (space.available() + holes) / 3;
        let mut candidates = self.candidates.lock();
        supply.take_sparse(space, |region| {
            region.nominated.store(true, Relaxed);
            candidates.nominated.push_back(region);
            deficit = deficit.saturating_sub(space.geometry.region - region.occupied());
            room = room.saturating_sub(region.occupied());
            deficit != Bytes::ZERO && room != Bytes::ZERO
        });
    }

    pub(super) fn has_nominees(&self) -> bool {
        self.candidates.lock().nominated.first().is_some()
    }

    /// As marking begins: has the slots that lead to nominated regions remembered.
    pub(super) fn track_candidates(&self) {
        let parts = &self.parts;
        let each = self.policy.lock().predictor.budget() / 3;
        let nominees = self.candidates.lock().nominated.iter().count();
        parts.remembered.allow(nominees, parts.space.in_use().0 / 64 / Bytes::WORD.0, each);
        self.set_candidates(true);
        parts.tracking.store(nominees != 0, Relaxed);
    }

    fn set_candidates(&self, on: bool) {
        let map = self.parts.space.map;
        for region in self.candidates.lock().nominated.iter() {
            let mut flags = map.flags(region.start);
            flags.set(Flags::CANDIDATE, on);
            map.set_flags(region, flags);
        }
    }

    /// Moves to `chosen` those that free the most for their work: at least one, and then as many
    /// as fit in `budget`.
    pub(super) fn choose_candidates(&self, mut budget: usize, chosen: &mut List<Region>) {
        let (space, remembered) = (&self.parts.space, &self.parts.remembered);
        let work = |region: &Region| {
            Predictor::work(region.occupied(), remembered.incoming(region)) + OVERHEAD
        };
        let worth =
            |region: &&Region| (space.geometry.region - region.occupied()).0 * 16 / work(region);
        let mut candidates = self.candidates.lock();
        while let Some(best) = candidates.nominated.iter().take(SHORTLIST).max_by_key(worth) {
            let movable =
                space.map.flags(best.start).contains(Flags::CANDIDATE) && !best.is_pinned();
            if movable && work(best) > budget && chosen.first().is_some() {
                return;
            }
            candidates.nominated.remove(best);
            if movable {
                budget = budget.saturating_sub(work(best));
                best.nominated.store(false, Relaxed);
                chosen.push_back(best);
            } else {
                self.dismiss(best);
            }
        }
    }

    /// After a young collection, which emptied `evacuated` and may have promoted `untraced`.
    pub(super) fn after_evacuation(&self, mut evacuated: List<Region>, untraced: bool) {
        while let Some(region) = evacuated.pop_front() {
            self.candidates.lock().evacuated.push_back(region);
        }
        if untraced && self.parts.tracking.load(Relaxed) {
            self.set_candidates(false);
        }
        if self.parts.phase() == Phase::Evacuating && (untraced || !self.has_nominees()) {
            self.dismiss_candidates();
            self.end_cycle();
        }
    }

    /// Between cycles or while evacuating: gives up on what is left, and frees what is empty.
    pub(super) fn dismiss_candidates(&self) {
        let Candidates { mut nominated, mut evacuated } =
            core::mem::take(&mut *self.candidates.lock());
        while let Some(region) = nominated.pop_front() {
            self.dismiss(region);
        }
        while let Some(region) = evacuated.pop_front() {
            self.parts.space.release(region);
        }
        self.parts.tracking.store(false, Relaxed);
    }

    fn dismiss(&self, region: &'static Region) {
        let space = &self.parts.space;
        self.parts.remembered.take_incoming(region).free(space);
        region.nominated.store(false, Relaxed);
        space.map.set_flags(region, space.map.flags(region.start) - Flags::CANDIDATE);
        if region.occupied() == Bytes::ZERO {
            space.release(region);
        } else {
            self.parts.supply.recycle(space, region, Survey::of(space, region));
        }
    }
}
