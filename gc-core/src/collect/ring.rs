//! A short queue, in which addresses wait while memory is fetched for them.

/// Holds up to `N` entries. `N` is a power of two, so that the counters may wrap.
pub(super) struct Ring<const N: usize> {
    entries: [usize; N],
    head: u32,
    tail: u32,
}

#[allow(clippy::modulo_one, reason = "a ring has one place on 32-bit targets")]
impl<const N: usize> Ring<N> {
    pub(super) const fn new() -> Self {
        Self { entries: [0; N], head: 0, tail: 0 }
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.tail.wrapping_sub(self.head) as usize == N
    }

    /// The ring must not be full.
    #[inline(always)]
    pub(super) fn push(&mut self, entry: usize) {
        self.entries[self.tail as usize % N] = entry;
        self.tail = self.tail.wrapping_add(1);
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<usize> {
        (self.head != self.tail).then(|| {
            let entry = self.entries[self.head as usize % N];
            self.head = self.head.wrapping_add(1);
            entry
        })
    }
}
