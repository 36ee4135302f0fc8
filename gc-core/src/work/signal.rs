//! Sleeping until something may have changed.

use super::atomic::AtomicU32;
use super::atomic::Ordering::SeqCst;
use crate::host::{Backoff, Platform};
use core::time::Duration;

/// Read `seen`, check the condition, then `wait`: a `notify` in between is not lost.
///
/// SeqCst: a sleeper counts itself and then reads the epoch; a notifier does the reverse. One of
/// them must see the other.
#[derive(Default)]
pub(crate) struct Signal {
    epoch: AtomicU32,
    sleepers: AtomicU32,
}

impl Signal {
    pub(crate) fn seen(&self) -> u32 {
        self.epoch.load(SeqCst)
    }

    pub(crate) fn notify(&self, platform: &dyn Platform) {
        self.epoch.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) != 0 {
            platform.wake(&self.epoch);
        }
    }

    /// Spins for `turns`, which spares a short wait the cost of waking, and then sleeps.
    pub(crate) fn wait(
        &self,
        platform: &dyn Platform,
        seen: u32,
        turns: u32,
        timeout: Option<Duration>,
    ) {
        let mut backoff = Backoff::new(platform);
        while backoff.turns() < turns {
            if self.seen() != seen {
                return;
            }
            backoff.snooze();
        }
        self.sleepers.fetch_add(1, SeqCst);
        if self.seen() == seen {
            platform.wait(&self.epoch, seen, timeout);
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }
}
