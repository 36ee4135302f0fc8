//! The random numbers and the checksum, which every implementation of the workloads shares.

pub const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy)]
pub struct State {
    generator: u64,
    pub checksum: u64,
}

impl State {
    pub fn new(seed: u64) -> Self {
        Self { generator: seed, checksum: seed }
    }

    /// SplitMix64.
    #[inline]
    pub fn draw(&mut self) -> u64 {
        self.generator = self.generator.wrapping_add(GOLDEN);
        let z = (self.generator ^ (self.generator >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        reduce(self.draw(), bound)
    }

    #[inline]
    pub fn salt(&mut self) -> u32 {
        self.below(1 << 30) as u32
    }

    #[inline]
    pub fn fold(&mut self, value: u64) {
        self.checksum = (self.checksum.rotate_left(5) ^ value).wrapping_mul(GOLDEN);
    }
}

/// Maps `word` into `0..bound`.
#[inline]
pub fn reduce(word: u64, bound: usize) -> usize {
    (((word >> 32) * bound as u64) >> 32) as usize
}
