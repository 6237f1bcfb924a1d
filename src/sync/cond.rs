//! The condition variable. It wakes in the order of waiting, and never spuriously.

use super::Mutex;
use crate::base::BiasedLock;
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::{Caller, Line, Quick, Timeout};

#[derive(Default)]
pub struct Cond(BiasedLock<Line>);

impl Cond {
    #[inline(always)]
    pub fn wait(&self, caller: &mut Caller, mutex: &Mutex, timeout: Timeout) -> Result {
        if !mutex.is_held_by(caller) {
            return Err(Errno::PERM);
        }
        caller.check_cancel()?;
        let limit = self.0.with(caller.token(), |line| caller.enlist(line, Reason::Cond, 0, timeout))?;
        mutex.unlock(caller)?;
        let result = caller.park(limit).check().inspect_err(|_| {
            // SAFETY: the node was enlisted here.
            unsafe { caller.withdraw(&self.0, &caller.thread().node, |line| line, |_, _| ()) };
        });
        mutex.lock(caller, Timeout::UNINTERRUPTED)?;
        result.map(drop)
    }

    #[inline(always)]
    pub fn signal(&self, caller: &Caller) {
        caller.serve(
            &self.0,
            #[inline(always)]
            |line, wakes| line.serve_one(wakes),
        );
    }

    /// Succeeds if nobody waits.
    #[inline(always)]
    pub fn signal_quickly(&self, quick: Quick) -> bool {
        quick.enter(&self.0, |line| line.is_empty()) == Some(true)
    }

    pub fn broadcast(&self, caller: &Caller) {
        caller.serve(&self.0, |line, wakes| line.serve_all(false, wakes));
    }
}
