//! What a mutator does on its way into a scope that may allocate: the collections that are due,
//! its share of a concurrent cycle, and destructors.

use super::cycle::Depth;
use super::nursery::Purpose;
use super::pause::Pause;
use super::triggers::Wanted;
use super::{Core, Local};
use crate::base::Bytes;
use crate::collect::Phase;
use crate::observe::Trigger;
use crate::work::Context;
use core::sync::atomic::Ordering::Relaxed;

/// The most work in one slice of help, and the allocation for which that much may be asked.
const SLICE: (usize, Bytes) = (2048, Bytes::kib(4));
/// How often a mutator's leases are halved at most, to make it help more often.
const MOST_THROTTLE: u8 = 5;

impl Local {
    /// Does the chores, and opens the scope.
    #[cold]
    #[inline(never)]
    pub(super) fn do_chores(&self, context: Context) {
        let core = self.core;
        self.attendee.park();
        self.attendee.clear_chores();
        let busy = core.wanted.load(Relaxed) != 0
            || core.parts.phase() != Phase::Idle
            || core.parts.handles.dying() != 0;
        // Inside another mutator's scope, chores would wait for that scope; they are left for later.
        if (busy || core.config.stress.is_some()) && !core.world.is_inside(context) {
            core.choices.stress.inspect(|stress| stress(self));
            core.collect_as_wanted();
            core.choices.concurrent.inspect(|it| (it.assist)(self));
            self.run_destructors_unless_explicit();
        }
        if core.config.stress.is_some() {
            self.attendee.add_chores();
        }
        self.enter_slowly(context);
    }

    pub(super) fn stress(&self) {
        let Some(every) = self.core.config.stress else { return };
        let entries = self.entries.replace(self.entries.get().wrapping_add(1));
        if entries % every != 0 {
            return;
        }
        let core = self.core;
        _ = match entries / every % 32 {
            31 => core.collect(Depth::Compact, Trigger::Stress),
            1 => core.start_cycle(Trigger::Stress),
            turn if turn % 2 == 1 && self.step(SLICE.0, false) => Ok(()),
            _ => core.collect(Depth::Young, Trigger::Stress),
        };
        self.attendee.park();
    }

    /// With no room left: carries the cycle on to where it has some, without stopping the others.
    /// False if that is not the way to find room.
    #[inline(never)]
    pub(super) fn step_towards_room(&self) -> bool {
        let core = self.core;
        let withholds_room = || match core.parts.phase() {
            // Until the sweep, no hole can be used.
            Phase::Clearing => true,
            Phase::Idle | Phase::Sweeping => false,
            _ => core.relocates(),
        };
        let worth_trying = withholds_room();
        while withholds_room() && self.step(SLICE.0, false) {}
        self.attendee.park();
        worth_trying
    }

    /// Does the work that this mutator owes the cycle, within bounds of work and of time.
    pub(super) fn assist(&self) {
        let (core, unpaid) = (self.core, self.unpaid.take());
        let slices = unpaid.0.div_ceil(SLICE.1.0);
        if slices == 0 {
            return;
        }
        let frees = [Phase::Evacuating, Phase::Selecting, Phase::Relocating];
        let owed = || {
            let pacer = core.policy.lock().pacer;
            let paced = pacer.owed(core.done.get(), Bytes(core.spent.get()), unpaid);
            if frees.contains(&core.parts.phase()) { usize::MAX } else { paced }
        };
        let predictor = core.policy.lock().predictor;
        let slice = (predictor.budget() / 8).min(SLICE.0);
        // Scopes that allocate much cannot come back sooner, however small their leases are.
        let quarters = if self.throttle.get() == MOST_THROTTLE { slices / 4 } else { 1 };
        let allowance = predictor.target() / 4 * quarters.clamp(1, 4) as u64;
        let (mut paid, mut deadline) = (0, None);
        while paid < slices.saturating_mul(SLICE.0) {
            let left = owed().saturating_sub(paid);
            if left == 0 {
                return self.throttle.set(self.throttle.get().saturating_sub(u8::from(paid == 0)));
            }
            let now = core.now();
            if now > *deadline.get_or_insert(now.saturating_add(allowance)) {
                break;
            }
            if !self.step(slice.min(left), true) {
                return;
            }
            paid += slice.min(left);
        }
        // Still in debt: come back sooner, rather than stay longer.
        self.throttle.set((self.throttle.get() + 1).min(MOST_THROTTLE));
    }
}

impl Core {
    /// Runs the pause that allocation has asked for, unless somebody else does.
    pub(super) fn collect_as_wanted(&'static self) {
        let mut served = None;
        while self.wanted.load(Relaxed) != 0 && served.is_none() {
            if self
                .try_pause(self.trigger(), &mut |pause| served = Some(self.serve(pause)))
                .is_err()
            {
                return;
            }
            self.sit_out_pause();
        }
        if served.is_some_and(|wanted| wanted.contains(Wanted::PRESSURE)) {
            self.trim();
        }
    }

    fn serve(&self, pause: &Pause) -> Wanted {
        let wanted = Wanted::from_bits_retain(self.wanted.swap(0, Relaxed));
        if wanted.contains(Wanted::PRESSURE) {
            self.collect_stopped(pause, Depth::LastResort);
        } else {
            self.collect_for_allocation(pause, wanted);
        }
        wanted
    }

    fn collect_for_allocation(&self, pause: &Pause, wanted: Wanted) {
        let old_is_due = || self.old_is_due(&self.policy.lock());
        let concurrent = self.choices.concurrent;
        if wanted.contains(Wanted::YOUNG) && !(concurrent.is_some() && old_is_due()) {
            self.collect_young(pause, Purpose::Routine);
        }
        // What that promoted may have made an old collection due.
        if !old_is_due() && !wanted.contains(Wanted::SPILLED) {
            return;
        }
        if let Some(concurrent) = concurrent {
            return (concurrent.begin)(self, pause, false);
        }
        self.collect_stopped(pause, Depth::Full);
        if self.is_fragmented() {
            self.compact(false);
        }
    }

    /// After a sweep: whether holes have taken the free regions, or are of the wrong kind.
    fn is_fragmented(&self) -> bool {
        let policy = self.policy.lock();
        let (limit, headroom) = (policy.sizing.limit(), policy.sizing.headroom());
        let waste = self.parts.space.in_use().saturating_sub(policy.sizing.live());
        let no_nursery = !self.bypass.load(Relaxed)
            && self.spoken_for(&policy) > limit + policy.nursery.size() / 2;
        waste > limit / 16
            && (no_nursery || self.room(&policy) + policy.nursery.footprint() < headroom / 2)
    }
}
