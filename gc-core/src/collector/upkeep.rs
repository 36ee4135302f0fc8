//! Giving memory back: after a delay, on request, or by tidying an idle heap.

use super::cycle::Depth;
use super::triggers::Wanted;
use super::{Core, Local};
use crate::base::{Bytes, Nanos, nanos};
use crate::collect::Phase;
use crate::observe::{Activity, Trigger};
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

/// A concurrent collector tidies in rounds: one cycle nominates what the next evacuates, or makes
/// the forwarding tables that the next frees.
const ROUNDS: usize = 4;

/// Runs a piece of work in a scope or a pause.
pub(super) type Turn<'a> = &'a dyn Fn(&dyn Fn() -> bool) -> bool;

impl Local {
    /// Does what is due, and says how long until more is; `None` if nothing is, or without a clock.
    pub(crate) fn maintain(&self) -> Option<Duration> {
        let (core, space) = (self.core, &self.core.parts.space);
        self.attendee.park();
        if core.wanted.load(Relaxed) & Wanted::PRESSURE.bits() != 0 {
            core.collect_as_wanted();
        }
        let (now, delay) = (space.now()?, nanos(core.config.uncommit_delay));
        // Tidying can give back only what is above the minimum.
        let untidy = || {
            core.stirred.load(Relaxed)
                && space.in_use() > space.geometry.minimum() + space.geometry.region
        };
        let mut policy = core.policy.lock();
        let due = now >= policy.idle.next_check(space.in_use());
        let quiet = due && policy.idle.check(now, Bytes(core.activity.take()), space.in_use());
        drop(policy);
        if quiet && untidy() {
            core.stirred.store(false, Relaxed);
            let before = space.in_use();
            self.tidy();
            let times = (now, core.now());
            core.policy.lock().idle.learn(times, before, space.in_use());
        }
        if let Some(cutoff) = core.now().checked_sub(delay) {
            core.giving_back(|| _ = space.uncommit_older(cutoff));
        }
        let uncommit = space.oldest_surplus().map(|freed| freed.saturating_add(delay));
        let check = untidy().then(|| core.policy.lock().idle.next_check(space.in_use()));
        let next = uncommit.into_iter().chain(check).min()?;
        Some(Duration::from_nanos(next.saturating_sub(core.now())))
    }

    /// Where nothing moves: gives back the free pages between the survivors.
    fn hollow(&self) {
        let Some(hollow) = self.core.choices.hollow else { return };
        for already in [true, false] {
            hollow(self.core, already, &|work| self.briefly(work));
        }
        self.attendee.park();
    }

    fn tidy(&self) {
        match self.core.choices.concurrent {
            Some(concurrent) => (concurrent.tidy)(self),
            None => _ = self.core.collect(Depth::Compact, Trigger::Idle),
        }
    }

    pub(super) fn tidy_in_rounds(&self) {
        let core = self.core;
        let target = Duration::from_nanos(core.policy.lock().predictor.target());
        for round in 0..ROUNDS {
            core.policy.lock().tidying = round + 1 < ROUNDS;
            // A cycle that is under way began too early to find all the garbage.
            let fresh = core.parts.phase() == Phase::Idle;
            if core.start_cycle(Trigger::Idle).is_err() {
                break;
            }
            let began = core.totals.lock().old_collections;
            // In a scope: half-way through another CPU's pause, the cycle may look over before
            // what follows from it is decided.
            while self.briefly(|| core.parts.phase()) != Phase::Idle
                && core.totals.lock().old_collections <= began + 1
            {
                if !self.step(usize::MAX, false) {
                    // After one wait, since a clock that only the caller advances never gets there.
                    self.wait_for_work(Some(target), || false);
                    _ = core.try_pause(Trigger::Cycle, &mut |pause| {
                        core.advance(pause, Phase::Evacuating)
                    });
                }
            }
            self.attendee.park();
            let unfinished = core.has_nominees() || core.parts.forwarding_size() != Bytes::ZERO;
            if !unfinished && (fresh || round > 0) {
                break;
            }
        }
        core.policy.lock().tidying = false;
        if !core.choices.moves {
            core.giving_back(|| self.hollow());
        }
    }
}

impl Core {
    /// Uncommits all free memory above the minimum and the reserve.
    pub(crate) fn trim(&'static self) -> Bytes {
        self.giving_back(|| {
            self.parts.space.uncommit_older(Nanos::MAX);
            if !self.choices.moves {
                let local = Local::new(self);
                local.hollow();
                local.dismiss();
            }
        })
    }

    /// Runs `uncommit`, and returns by how much the heap shrank meanwhile.
    #[inline(never)]
    fn giving_back(&self, uncommit: impl FnOnce()) -> Bytes {
        let start = self.moment();
        uncommit();
        let freed = start.committed.saturating_sub(self.parts.space.committed());
        if freed != Bytes::ZERO {
            self.report(Activity::Uncommit, start);
        }
        freed
    }

    /// Uncommits free pages in the listed regions that are `hollow` already, or in the others. Each
    /// region's turn runs in `scope`.
    pub(super) fn hollow(&self, hollow: bool, scope: Turn<'_>) {
        let space = &self.parts.space;
        for leaf in [false, true] {
            // Hollow regions go back to the end of their list, so this visits them all.
            let regions = if hollow {
                space.regions().filter(|region| region.is_hollow()).count()
            } else {
                usize::MAX
            };
            let spare =
                || hollow || space.committed() > space.geometry.minimum() + space.geometry.region;
            _ = (0..regions).all(|_| spare() && scope(&|| self.parts.hollow_one(leaf, hollow)));
        }
    }

    /// Uncommits up to `wanted` without waiting. If that is not enough, a collection becomes due.
    pub(crate) fn relieve(&self, wanted: Bytes) -> Bytes {
        // A call from our own commit asks for nothing: every commit after the collection would too.
        let Some(freed) = self.parts.space.try_uncommit(wanted) else { return Bytes::ZERO };
        if freed < wanted {
            self.wanted.fetch_or(Wanted::PRESSURE.bits(), Relaxed);
            #[cfg(feature = "std")]
            self.wake_uncommitter();
        }
        freed
    }
}
