//! Who polls descriptors, and when. A runtime has no poller until one of its threads waits on a descriptor.
//!
//! A carrier polls whenever it searches, and now and then at its upkeep. One sleeper, the *listener*, blocks in the
//! poller instead of on its signal. No edge is stranded:
//!
//! - A carrier that lies down becomes the listener, unless there is one. A spare that is not needed, or that
//!   retires, wakes another sleeper for that instead.
//! - A listener that rises is not replaced at once, since it polls while it is awake. If it stalls, the watchdog
//!   wakes another sleeper.

use super::{Carrier, Scheduler};
use crate::driver::Poller;
use crate::sys::{Result, clock::MICROSECOND, keeping_errno};
use crate::thread::Batch;
use std::sync::Arc;

/// How long a carrier that has other work leaves edges waiting.
const POLL_EVERY: i64 = 100 * MICROSECOND;

impl Scheduler {
    /// Only for one of its carriers, which being awake answers for a new poller.
    #[inline]
    pub fn poller(&self) -> Result<&Arc<Poller>> {
        match self.poller.get() {
            Some(poller) => Ok(poller),
            None => {
                Poller::new().map(|poller| keeping_errno(|| self.poller.get_or_init(|| Arc::new(poller))))
            }
        }
    }

    pub fn has_poller(&self) -> bool {
        self.poller.get().is_some()
    }

    /// Wakes a sleeper to become the listener, if there is none and nobody is searching.
    pub fn seek_listener(&self) {
        if self.has_poller() {
            self.roster.wake_for_poller();
        }
    }
}

impl Carrier {
    /// Queues the threads whose descriptors are ready.
    #[inline]
    pub(super) fn poll(&self, now: i64) {
        if let Some(poller) = self.scheduler.poller.get() {
            self.next_poll.set(now + POLL_EVERY);
            self.admit(poller.poll());
        }
    }

    #[inline]
    pub(super) fn poll_if_due(&self, now: i64) {
        if now >= self.next_poll.get() {
            self.poll(now);
        }
    }

    /// Blocks a carrier that has lain down. Returns whether anything but `deadline` ended that, and the threads
    /// that it must [admit](Self::admit) once it has risen.
    pub(super) fn doze(&self, deadline: i64) -> (bool, Batch) {
        let signal = self.anchor.signal();
        match self.scheduler.poller.get() {
            Some(poller) if self.scheduler.roster.listen(self.index, poller) => {
                let ready = poller.wait(signal, deadline);
                (signal.wait(0) || !ready.is_empty(), ready)
            }
            _ => (signal.wait(deadline), Batch::new()),
        }
    }
}
