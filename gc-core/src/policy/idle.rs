//! When a heap that allocates too little to trigger a collection is tidied all the same.

use crate::base::{Bytes, Nanos};

/// Tidying takes at most one part in this many of the time.
const DUTY: u64 = 32;
/// The interval doubles after each fruitless tidying, up to this many times the delay.
const MOST_BACKOFF: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Idle {
    delay: Nanos,
    backoff: u64,
    next_check: Nanos,
    /// When the last tidying ended, the rest that it earned, and the size of the heap that it saw.
    rest: (Nanos, Nanos, Bytes),
}

impl Idle {
    pub(crate) fn new(delay: Nanos, now: Nanos) -> Self {
        Self {
            delay,
            backoff: 1,
            next_check: now.saturating_add(delay),
            rest: (now, 0, Bytes::ZERO),
        }
    }

    /// A heap that has shrunk to `in_use` is that much quicker to tidy, so it rests for less.
    pub(crate) fn next_check(&self, in_use: Bytes) -> Nanos {
        let (since, rest, size) = self.rest;
        let halvings = (size.0 / in_use.0.max(1)).max(1).ilog2();
        self.next_check.max(since.saturating_add(rest >> halvings))
    }

    /// Whether to tidy, given what was `allocated` since the last check.
    pub(crate) fn check(&mut self, now: Nanos, allocated: Bytes, in_use: Bytes) -> bool {
        self.next_check = now.saturating_add(self.delay);
        let quiet = allocated <= in_use / 8;
        if !quiet {
            self.backoff = 1;
        }
        quiet
    }

    /// A tidying from `began` to `now` took the heap from `before` to `after`.
    pub(crate) fn learn(&mut self, (began, now): (Nanos, Nanos), before: Bytes, after: Bytes) {
        self.backoff =
            if after < before.percent(98) { 1 } else { (2 * self.backoff).min(MOST_BACKOFF) };
        self.next_check = now.saturating_add(self.delay.saturating_mul(self.backoff));
        self.rest = (now, now.saturating_sub(began).saturating_mul(DUTY), before);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fruitless_tidying_backs_off_until_the_heap_is_busy_again() {
        let (mut idle, size) = (Idle::new(100, 0), Bytes::mib(64));
        assert!(idle.check(100, Bytes::mib(1), size));
        (0..3).for_each(|_| idle.learn((100, 100), size, size));
        assert_eq!(idle.next_check(size), 900);
        assert!(!idle.check(900, size, size));
        idle.learn((1000, 1000), size, size);
        assert_eq!(idle.next_check(size), 1200);
    }

    #[test]
    fn the_rest_after_a_long_tidying_shrinks_with_the_heap() {
        let (mut idle, size) = (Idle::new(10, 0), Bytes::mib(64));
        idle.learn((0, 100), size, size);
        assert_eq!([size * 2, size, size / 16].map(|now| idle.next_check(now)), [3300, 3300, 300]);
    }
}
