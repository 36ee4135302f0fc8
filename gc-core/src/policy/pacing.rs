//! When a concurrent cycle starts, and when mutators must help it along.
//!
//! A cycle gets a *runway*: the room that mutators will use up while it runs. Its work is due in
//! step with that, after a grace period. A lent CPU stays ahead of the schedule, so mutators pay
//! nothing; without one they pay as they allocate. A cycle that is behind spreads what is left over
//! the rest of its runway, since catching up at once would stall the mutators.

use crate::base::{Average, Bytes};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pacer {
    /// The room that lent CPUs alone need for a cycle; zero if there are none.
    needed: Average,
    /// The last cycle's work, and the size of the heap that it began with.
    last: (usize, Bytes),
    // Of the present cycle.
    expected: usize,
    occupied: Bytes,
    runway: Bytes,
}

impl Pacer {
    pub(crate) fn new() -> Self {
        Self {
            needed: Average::new(0),
            last: (0, Bytes::ZERO),
            expected: 0,
            occupied: Bytes::ZERO,
            runway: Bytes::ZERO,
        }
    }

    /// The room at which to start a cycle.
    pub(crate) fn runway(&self, headroom: Bytes) -> Bytes {
        let (least, most) = (headroom / 6, headroom / 2);
        if self.last.0 == 0 {
            headroom / 3
        } else {
            Bytes(self.needed.get() as usize).percent(150).clamp(least, most)
        }
    }

    /// A cycle begins on `occupied` bytes of objects, with `runway` to spend.
    pub(crate) fn begin(&mut self, occupied: Bytes, runway: Bytes) {
        let (work, before) = self.last;
        // What is new is taken to be like what was there; at first, to be small objects.
        let unit = before.0.checked_div(work).unwrap_or(0).max(Bytes::words(4).0);
        let growth = occupied.saturating_sub(before.percent(110)).0 / unit;
        (self.expected, self.occupied, self.runway) =
            (work.saturating_add(growth), occupied, runway);
    }

    /// The work that a mutator owes for `allocated`, now that `done` units are done and mutators
    /// have `spent` that much room. Past the deadline there is no end to it.
    pub(crate) fn owed(&self, done: usize, spent: Bytes, allocated: Bytes) -> usize {
        // The estimate may be low: there is always more to do until the cycle ends.
        let expected = self.expected.max(done.saturating_add(done / 4 + 1));
        let (grace, deadline) = (self.runway / 4, self.runway.percent(85));
        if spent >= deadline {
            return usize::MAX;
        }
        // The part of `work` that falls on `size`, if all of it is spread over `room`.
        let share = |work: usize, size: Bytes, room: Bytes| {
            size.0.saturating_mul(16) / (room.0.saturating_mul(16) / work.max(1)).max(1)
        };
        if done >= share(expected, spent.saturating_sub(grace), deadline - grace) {
            return 0;
        }
        share(expected - done, allocated, deadline - spent).max(1)
    }

    /// A cycle has ended. Mutators did `assisted` of its `done` units, and `spent` that much room.
    pub(crate) fn learn(&mut self, done: usize, assisted: usize, spent: Bytes) {
        let lent = done.saturating_sub(assisted);
        let needed = if lent > done / 8 {
            (spent.0 as u64).saturating_mul((done.saturating_mul(16) / lent) as u64) / 16
        } else {
            0
        };
        if self.last.0 == 0 {
            self.needed = Average::new(needed);
        }
        self.needed.add(needed);
        self.last = (done.max(1), self.occupied);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_falls_due_between_the_grace_period_and_the_deadline() {
        let mut pacer = Pacer::new();
        pacer.learn(1000, 0, Bytes::mib(20));
        pacer.begin(Bytes::ZERO, Bytes::mib(100));
        let owed = |done, spent| pacer.owed(done, Bytes::mib(spent), Bytes::mib(3));
        assert_eq!((owed(0, 25), owed(600, 55)), (0, 0));
        assert_eq!((owed(400, 55), owed(400, 79)), (60, 300), "the rest, over the rest");
        assert_eq!(owed(5000, 85), usize::MAX, "an unfinished cycle is behind at the deadline");
    }

    #[test]
    fn the_first_cycle_sets_the_runway_and_the_cost_of_growth() {
        let mut pacer = Pacer::new();
        pacer.begin(Bytes::mib(100), Bytes::mib(100));
        pacer.learn(1024, 0, Bytes::mib(20));
        assert_eq!(pacer.runway(Bytes::mib(100)), Bytes::mib(30));
        pacer.begin(Bytes::mib(210), Bytes::mib(30));
        assert_eq!(pacer.expected, 2048);
    }

    #[test]
    fn the_runway_grows_when_lent_cpus_need_help() {
        let (mut pacer, headroom) = (Pacer::new(), Bytes::mib(800));
        (0..20).for_each(|_| pacer.learn(1000, 1000, Bytes::mib(100)));
        assert_eq!(pacer.runway(headroom), headroom / 6);
        (0..40).for_each(|_| pacer.learn(1000, 500, Bytes::mib(100)));
        assert_eq!(pacer.runway(headroom), Bytes::mib(300));
    }
}
