//! Jobs that wait in a timer wheel, for a host that keeps its own threads' timeouts here.

use super::{Carrier, Scheduler};
use crate::sys::Result;
use crate::sys::atomic::{Relaxed, SeqCst, bump};
use crate::thread::{self, Entry, Handle, Reason, WaitMode, flag};
use std::{ffi::c_void, ptr};

impl Scheduler {
    /// As [`Self::submit`], but at `deadline`. Until then the job counts as live.
    ///
    /// # Safety
    /// As for [`Self::submit`].
    #[inline]
    pub unsafe fn set_alarm(&self, run: Entry, value: *mut c_void, deadline: i64) -> Result<Handle> {
        self.check_open()?;
        let here = Carrier::current();
        let own = here.filter(|carrier| ptr::eq(carrier.scheduler, self));
        let job = self.allocate(here, run, value)?;
        let handle = job.handle();
        job.set_flags(flag::JOB);
        job.carrier.store(own.map_or(0, |carrier| carrier.index as u16), Relaxed);
        self.count_spawns(own, 1);
        job.arm(Reason::Sleep, WaitMode::Cancellable);
        match own {
            Some(carrier) => _ = carrier.set_timer(job, deadline),
            None if self.timers[0].insert(None, job, deadline) => self.roster.hand_to(0, || ()),
            None => {}
        }
        Ok(handle)
    }

    /// Returns true if that has kept the job from running. `alarm` is one of this scheduler's, and may be stale.
    #[inline]
    pub fn cancel_alarm(&self, alarm: Handle) -> bool {
        let Some(job) = thread::find(alarm).ok().filter(|job| job.claim_for_cancel(alarm)) else {
            return false;
        };
        let here = Carrier::current();
        let wheel = usize::from(job.carrier.load(Relaxed)) % self.width();
        self.timers[wheel].cancel(here.and_then(Carrier::token), job);
        thread::release(job, here.map(Carrier::blocks));
        match here.filter(|carrier| ptr::eq(carrier.scheduler, self)) {
            Some(carrier) => bump(&carrier.counters.ended, 1),
            None => self.ended_away.fetch_add(1, SeqCst),
        };
        true
    }
}
