//! The platform of an ordinary process.

use super::Platform;
use core::num::NonZeroUsize;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU32;
use core::time::Duration;
use std::sync::LazyLock;
use std::thread;
use std::time::Instant;

#[cfg(target_os = "linux")]
use linux as sleepers;
#[cfg(not(target_os = "linux"))]
use portable as sleepers;

/// More workers than this mostly wait for memory.
const MAX_WORKERS: usize = 7;

/// The platform that the standard library offers: a clock, sleeping and threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hosted;

// SAFETY: no method uses a heap.
unsafe impl Platform for Hosted {
    fn now(&self) -> Option<Duration> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Some(START.elapsed())
    }

    fn wait(&self, word: &AtomicU32, seen: u32, timeout: Option<Duration>) {
        sleepers::wait(word, seen, timeout);
    }

    fn wake(&self, word: &AtomicU32) {
        sleepers::wake(word);
    }

    fn yield_now(&self) {
        thread::yield_now();
    }

    #[inline]
    fn context(&self) -> Option<NonZeroUsize> {
        // Constant and without `Drop`, so that finding it checks no state.
        std::thread_local!(static MARKER: u8 = const { 0 });
        Some(MARKER.with(|marker| NonNull::from(marker).addr()))
    }

    #[cfg(target_os = "linux")]
    fn remote_fence(&self) -> Option<super::RemoteFence> {
        linux::remote_fence()
    }

    fn threads(&self) -> Option<usize> {
        Some(thread::available_parallelism().map_or(0, |cpus| cpus.get() - 1).min(MAX_WORKERS))
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::{AtomicU32, Duration};
    use crate::host::RemoteFence;
    use rustix::io::Errno;
    use rustix::thread::{MembarrierCommand, futex, membarrier};

    pub fn wait(word: &AtomicU32, seen: u32, timeout: Option<Duration>) {
        // A timeout too long to express is as good as none.
        let timeout = timeout.and_then(|timeout| timeout.try_into().ok());
        // Every error is an early return, which callers expect.
        let _ = futex::wait(word, futex::Flags::PRIVATE, seen, timeout.as_ref());
    }

    pub fn wake(word: &AtomicU32) {
        // The kernel reads the count as signed. The call fails only for a bad address.
        let _ = futex::wake(word, futex::Flags::PRIVATE, i32::MAX as u32);
    }

    pub fn remote_fence() -> Option<RemoteFence> {
        membarrier(MembarrierCommand::RegisterPrivateExpedited).ok()?;
        // SAFETY: The command fences every running thread of the process, the others are fenced
        // when scheduled, and `fence` returns only once it has succeeded.
        Some(unsafe { RemoteFence::new(fence) })
    }

    fn fence() {
        while let Err(error) = membarrier(MembarrierCommand::PrivateExpedited) {
            // The kernel may lack memory for a CPU mask. Anything else would never pass.
            assert!(error == Errno::NOMEM, "membarrier failed after it was registered: {error}");
            std::thread::yield_now();
        }
    }
}

/// All words share one condition variable, since a wait may end early.
#[cfg(any(test, not(target_os = "linux")))]
mod portable {
    use super::{AtomicU32, Duration};
    use core::sync::atomic::Ordering::Relaxed;
    use std::sync::{Condvar, Mutex, PoisonError};

    static LOCK: Mutex<()> = Mutex::new(());
    static CHANGED: Condvar = Condvar::new();

    pub fn wait(word: &AtomicU32, seen: u32, timeout: Option<Duration>) {
        let guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // Relaxed: `wake` takes the lock after the word has changed.
        if word.load(Relaxed) == seen {
            drop(CHANGED.wait_timeout(guard, timeout.unwrap_or(Duration::MAX)));
        }
    }

    pub fn wake(_: &AtomicU32) {
        drop(LOCK.lock());
        CHANGED.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use core::sync::atomic::Ordering::Relaxed;

    const SHORT: Duration = Duration::from_millis(20);
    const LONG: Duration = Duration::from_secs(20);

    fn check_waiting(wait: fn(&AtomicU32, u32, Option<Duration>), wake: fn(&AtomicU32)) {
        let (word, start) = (AtomicU32::new(0), Hosted.now().unwrap());
        let elapsed = || Hosted.now().unwrap() - start;
        wait(&word, 0, Some(SHORT));
        assert!(elapsed() >= SHORT, "an unchanged word blocks until the timeout");
        wait(&word, 1, Some(LONG));
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| wait(&word, 0, Some(LONG)));
            }
            thread::sleep(SHORT);
            word.store(1, Relaxed);
            wake(&word);
        });
        assert!(elapsed() < LONG, "a changed word does not block, and a wake reaches everyone");
    }

    #[test]
    fn waits_end_by_timeout_change_or_wake() {
        check_waiting(|word, seen, timeout| Hosted.wait(word, seen, timeout), |w| Hosted.wake(w));
        check_waiting(portable::wait, portable::wake);
    }

    #[test]
    fn each_thread_has_its_own_context() {
        let ours = Hosted.context();
        assert!(ours.is_some());
        assert_eq!(Hosted.context(), ours);
        assert_ne!(thread::spawn(|| Hosted.context()).join().unwrap(), ours);
    }

    #[test]
    #[cfg(all(target_os = "linux", not(miri)))]
    fn the_remote_fence_works_where_the_kernel_has_it() {
        use rustix::thread::{MembarrierQuery, membarrier_query};
        let offered = membarrier_query().contains(MembarrierQuery::PRIVATE_EXPEDITED);
        assert_eq!(Hosted.remote_fence().map(|fence| fence.run()).is_some(), offered);
    }
}
