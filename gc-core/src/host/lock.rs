//! The lock for short critical sections, and how to spin.

use super::Platform;
use core::ops::{Deref, DerefMut};
use spin::mutex::{SpinMutex, SpinMutexGuard};

/// Spins briefly, then gives way, in case the one awaited is not running.
pub(crate) struct Backoff<'a> {
    platform: &'a dyn Platform,
    turns: u32,
}

impl<'a> Backoff<'a> {
    const SPINS: u32 = 128;

    pub(crate) fn new(platform: &'a dyn Platform) -> Self {
        Self { platform, turns: 0 }
    }

    pub(crate) fn turns(&self) -> u32 {
        self.turns
    }

    pub(crate) fn snooze(&mut self) {
        self.turns = self.turns.saturating_add(1);
        if self.turns < Self::SPINS { self.platform.relax() } else { self.platform.yield_now() }
    }
}

/// A spin lock held with interrupts masked, so that a handler never waits for the code under it.
///
/// Its holder never calls the provider and never waits for a pause.
pub(crate) struct Masked<T> {
    platform: &'static dyn Platform,
    value: SpinMutex<T>,
}

impl<T> Masked<T> {
    pub(crate) fn new(platform: &'static dyn Platform, value: T) -> Self {
        Self { platform, value: SpinMutex::new(value) }
    }

    pub(crate) fn lock(&self) -> MaskedGuard<'_, T> {
        let mut backoff = Backoff::new(self.platform);
        loop {
            let mask = Mask(self.platform.mask_interrupts().then_some(self.platform));
            if let Some(guard) = self.value.try_lock() {
                return MaskedGuard { guard, _mask: mask };
            }
            drop(mask);
            backoff.snooze();
        }
    }
}

/// Holds the platform if interrupts must be unmasked again.
struct Mask(Option<&'static dyn Platform>);

impl Drop for Mask {
    fn drop(&mut self) {
        if let Some(platform) = self.0 {
            platform.unmask_interrupts();
        }
    }
}

pub(crate) struct MaskedGuard<'a, T> {
    // Fields drop in order: unlock, then unmask.
    guard: SpinMutexGuard<'a, T>,
    _mask: Mask,
}

impl<T> Deref for MaskedGuard<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for MaskedGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
