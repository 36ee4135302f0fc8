//! The kernel's spin lock.

use spin::mutex::SpinMutex;
use spin::relax::RelaxStrategy;
use x86_64::instructions::interrupts::without_interrupts;

/// A lock that interrupt handlers may take too, and whose waiters answer shootdowns.
pub struct Lock<T>(SpinMutex<T, Answering>);

struct Answering;

impl RelaxStrategy for Answering {
    fn relax() {
        super::relax();
    }
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    /// Runs `use_value` under the lock, with interrupts masked.
    pub fn with<R>(&self, use_value: impl FnOnce(&mut T) -> R) -> R {
        without_interrupts(|| use_value(&mut self.0.lock()))
    }
}
