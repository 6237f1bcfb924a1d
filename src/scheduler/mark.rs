//! Numbers that tell the process's run queues apart, and are small enough for a control block's first cache line.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const WORDS: usize = (1 << u16::BITS) / 64;

/// A bit for each number that is in use. 0 is never given out.
static TAKEN: [AtomicU64; WORDS] = [const { AtomicU64::new(0) }; WORDS];

/// No other that is alive has the same number. When all are taken, it is 0, which matches nothing.
pub struct Mark(u16);

impl Mark {
    pub fn new() -> Self {
        let take = |(index, word): (usize, &AtomicU64)| {
            let lowest_free = |bits: u64| (!bits & !u64::from(index == 0)).lowest_one();
            let before = word.try_update(SeqCst, SeqCst, |bits| Some(bits | 1 << lowest_free(bits)?)).ok()?;
            Some(index as u16 * 64 + lowest_free(before)? as u16)
        };
        Self(TAKEN.iter().enumerate().find_map(take).unwrap_or(0))
    }

    #[inline(always)]
    pub fn number(&self) -> u16 {
        self.0
    }

    #[inline(always)]
    pub fn matches(&self, number: u16) -> bool {
        number == self.0 && number != 0
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        TAKEN[usize::from(self.0 / 64)].fetch_and(!(1 << (self.0 % 64)), SeqCst);
    }
}
