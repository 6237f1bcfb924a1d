//! A wake-up for one OS thread, which is kept if it comes before the wait.

use crate::sys::atomic::{AcqRel, Acquire, AtomicU32, Relaxed};
use crate::sys::{bell::Bell, clock, futex, poll::Probe};

const QUIET: u32 = 0;
const RAISED: u32 = 1;
const SLEEPING: u32 = 2;
/// Plus the number of the bell that the waiter listens for.
const POLLING: u32 = 3;

pub struct Signal(AtomicU32);

impl Signal {
    pub fn new() -> Self {
        Self(AtomicU32::new(QUIET))
    }

    /// The waiter may free the signal as soon as it has seen this.
    pub fn raise(&self) {
        let word = &raw const self.0;
        // Release: pairs with the waiter's Acquire in `wait`.
        match self.0.swap(RAISED, AcqRel) {
            QUIET | RAISED => {}
            SLEEPING => futex::wake(word),
            polling => Bell::ring(polling - POLLING),
        }
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed) == RAISED
    }

    /// Blocks until the signal is raised, and lowers it. Returns false if `deadline` came first.
    pub fn wait(&self, deadline: i64) -> bool {
        if self.0.compare_exchange(QUIET, SLEEPING, Relaxed, Relaxed).is_ok() {
            while !self.is_raised() && (deadline == clock::NEVER || clock::now() < deadline) {
                futex::wait(&self.0, SLEEPING, deadline);
            }
        }
        self.0.swap(QUIET, Acquire) == RAISED
    }

    /// [`Self::wait`] that also returns false when a probe has an answer, or for no reason.
    pub fn wait_polling(&self, probes: impl Iterator<Item = Probe>, deadline: i64) -> bool {
        let bell = Bell::new();
        let state = bell.number().map_or(QUIET, |number| POLLING + number);
        // Release: the bell exists before `raise` can ring it.
        let listens = self.0.compare_exchange(QUIET, state, AcqRel, Relaxed).is_ok();
        if listens {
            bell.wait(probes, deadline);
        }
        let raised = self.0.swap(QUIET, Acquire) == RAISED;
        if listens && raised {
            bell.await_ring();
        }
        raised
    }
}
