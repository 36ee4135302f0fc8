//! Stands in for the platform and the lock, with waits that `loom` can see.

use crate::atomic::Ordering::{Relaxed, SeqCst};
use crate::atomic::{ASYMMETRIC, AtomicU32, fence};
use loom::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

pub(crate) trait Platform: Sync {
    fn wait(&self, word: &AtomicU32, seen: u32, timeout: Option<Duration>);
    fn wake(&self, word: &AtomicU32);
    fn remote_fence(&self) -> Option<RemoteFence>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fencing {
    EachScope,
    Remote,
}

/// A futex that never wakes by itself, so that a lost wake-up is a deadlock.
#[derive(Default)]
pub(crate) struct Machine {
    lock: Mutex<()>,
    woken: Condvar,
}

impl Machine {
    pub(crate) fn new(fencing: Fencing) -> &'static Self {
        ASYMMETRIC.set(fencing == Fencing::Remote);
        crate::leak(Self::default())
    }
}

impl Platform for Machine {
    fn wait(&self, word: &AtomicU32, seen: u32, _: Option<Duration>) {
        let guard = self.lock.lock().unwrap();
        // Relaxed: `wake` takes the lock after the word has changed.
        if word.load(Relaxed) == seen {
            drop(self.woken.wait(guard));
        }
    }

    fn wake(&self, _: &AtomicU32) {
        drop(self.lock.lock());
        self.woken.notify_all();
    }

    fn remote_fence(&self) -> Option<RemoteFence> {
        ASYMMETRIC.get().then_some(RemoteFence)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RemoteFence;

impl RemoteFence {
    /// SeqCst: pairs with `compiler_fence`.
    pub(crate) fn run(self) {
        fence(SeqCst);
    }
}

pub(crate) struct Backoff(u32);

impl Backoff {
    /// After this many turns the scheduler becomes fair. Otherwise two spinners could take turns
    /// for ever, while the thread that they wait for never runs.
    const UNFAIR: u32 = 2;

    pub(crate) fn new(_: &dyn Platform) -> Self {
        Self(0)
    }

    /// One turn exhausts any patience, since more would only repeat it.
    pub(crate) fn turns(&self) -> u32 {
        if self.0 == 0 { 0 } else { u32::MAX }
    }

    pub(crate) fn snooze(&mut self) {
        self.0 += 1;
        if self.0 > Self::UNFAIR {
            loom::skip_branch();
        }
        loom::thread::yield_now();
    }
}

pub(crate) struct Masked<T>(Mutex<T>);

impl<T> Masked<T> {
    pub(crate) fn new(_: &dyn Platform, value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}
