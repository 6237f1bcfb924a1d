//! Cheap, repeatable random choices.

use std::cell::Cell;

pub struct Dice(Cell<u64>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub fn reseed(&self, seed: u64) {
        self.0.set(seed);
    }

    /// `bound` is not 0, and fits in 32 bits.
    #[inline(always)]
    pub fn below(&self, bound: usize) -> usize {
        let mut generator = fastrand::Rng::with_seed(self.0.get());
        let drawn = generator.u32(..bound as u32);
        self.0.set(generator.get_seed());
        drawn as usize
    }
}
