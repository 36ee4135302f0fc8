//! The kernel as a heap's [`Platform`].

use crate::cpu::{self, Cpu, park};
use crate::devices::clock;
use core::num::NonZeroUsize;
use core::sync::atomic::AtomicU32;
use core::time::Duration;
use gc_core::host::Platform;
use x86_64::instructions::interrupts;

/// Nothing preempts a job, so a CPU is a context and the scope hooks have no work.
pub struct Kernel;

// SAFETY: no method uses a heap.
unsafe impl Platform for Kernel {
    fn now(&self) -> Option<Duration> {
        Some(clock::now())
    }

    fn wait(&self, word: &AtomicU32, seen: u32, timeout: Option<Duration>) {
        park::wait(word, seen, timeout);
    }

    fn wake(&self, word: &AtomicU32) {
        park::wake(word);
    }

    fn relax(&self) {
        cpu::relax();
    }

    fn yield_now(&self) {
        park::nap();
    }

    #[inline]
    fn context(&self) -> Option<NonZeroUsize> {
        NonZeroUsize::new(Cpu::this().index() + 1)
    }

    fn mask_interrupts(&self) -> bool {
        let enabled = interrupts::are_enabled();
        interrupts::disable();
        enabled
    }

    fn unmask_interrupts(&self) {
        interrupts::enable();
    }
}
