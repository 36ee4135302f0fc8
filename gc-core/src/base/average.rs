//! A decaying average in integers.

/// Follows a rise at once and a fall slowly, so that predictions err on the safe side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Average(u64);

impl Average {
    pub(crate) const fn new(guess: u64) -> Self {
        Self(guess)
    }

    pub(crate) fn add(&mut self, sample: u64) {
        if sample > self.0 {
            self.0 += (sample - self.0).div_ceil(2);
        } else {
            self.0 -= (self.0 - sample).div_ceil(4);
        }
    }

    pub(crate) const fn get(self) -> u64 {
        self.0
    }
}
