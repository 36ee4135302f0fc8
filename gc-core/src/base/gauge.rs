//! A counter that many CPUs add to.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// A count that saturates. It only steers decisions, so all access is relaxed.
#[derive(Default)]
pub(crate) struct Gauge(AtomicUsize);

impl Gauge {
    pub(crate) fn add(&self, amount: usize) {
        _ = self.0.fetch_update(Relaxed, Relaxed, |before| Some(before.saturating_add(amount)));
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub(crate) fn take(&self) -> usize {
        self.0.swap(0, Relaxed)
    }
}
