//! Waiting until a descriptor may be ready.

use super::{Caller, Limit, block_in};
use crate::driver::{Poller, Visit};
use crate::sys::Result;
use crate::sys::clock::{self, NEVER};
use crate::sys::poll::Probe;
use crate::thread::{Outcome, Reason};
use std::sync::Arc;

impl Caller {
    /// Whether a wait would block the OS thread.
    pub fn blocks(&self) -> bool {
        self.mounted_on().is_none()
    }

    /// The poller that serves the caller. One that [blocks](Self::blocks) has none, and polls for itself.
    #[inline]
    pub fn poller(&self) -> Result<Option<&'static Arc<Poller>>> {
        self.mounted_on().map(|carrier| carrier.scheduler().poller()).transpose()
    }

    /// Ends the visits, and waits until one of their sources may be ready or has been closed.
    #[inline]
    pub fn await_edge(&mut self, visits: &mut [Visit], reason: Reason, limit: Limit) -> Result {
        let (thread, poller) = (self.thread, self.poller()?);
        self.arm_contested(reason, limit);
        let enlist = |visit: &mut Visit| visit.enlist(poller, thread, Outcome::WOKEN);
        let outcome = match visits.iter_mut().map(enlist).find(|&enlisted| enlisted != Ok(true)) {
            None if poller.is_none() => {
                return self.park_polling(visits, Outcome::WOKEN, limit).check().map(drop);
            }
            None => Ok(self.park(limit)),
            Some(refusal) => {
                visits.iter_mut().for_each(Visit::end);
                refusal.and(Ok(if thread.claim(Outcome::WOKEN) { Outcome::WOKEN } else { self.park(limit) }))
            }
        };
        // A source forgets the thread that it wakes.
        if outcome != Ok(Outcome::WOKEN) || visits.len() > 1 {
            visits.iter().for_each(|visit| visit.source.withdraw(thread));
        }
        outcome?.check().map(drop)
    }

    /// [`Self::park`] for a caller that [blocks](Self::blocks), and has enlisted with the visits' sources. It ends
    /// with `ready` if one of those may be ready. Then it ends the visits and withdraws from them.
    #[inline(never)]
    pub fn park_polling(&self, visits: &mut [Visit], ready: Outcome, limit: Limit) -> Outcome {
        let thread = self.thread;
        let block = |deadline| {
            let probes = visits.iter().map(|visit| Probe::new(visit.descriptor, visit.interest));
            let own_outcome = if limit.cancellable && thread.is_cancelled() {
                Some(Outcome::CANCELLED)
            } else if thread.signal.wait_polling(probes, deadline) {
                None
            } else {
                Some(if clock::now() >= deadline { Outcome::TIMED_OUT } else { ready })
            };
            visits.iter_mut().for_each(Visit::end);
            if own_outcome.is_some_and(|outcome| !thread.claim(outcome)) {
                // The winner is about to raise the signal.
                thread.signal.wait(NEVER);
            }
        };
        block_in(thread, self.carrier, limit.deadline, block);
        visits.iter().for_each(|visit| visit.source.withdraw(thread));
        thread.outcome()
    }
}
