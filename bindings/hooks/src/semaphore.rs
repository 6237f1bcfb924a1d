//! `sem_t`. A signal handler or another process may post, and neither can wake a parked thread. So the first in a
//! semaphore's [`line`] waits on a helper, and the others wait to be first.

use crate::call::Call;
use crate::errno::{Result, check};
use crate::line::{self, Place};
use crate::time::Deadline;
use libc::{CLOCK_REALTIME, clockid_t, sem_t, timespec};
use std::ffi::c_int;

hooks! {
    fn sem_wait(sem: *mut sem_t) -> c_int {
        take_permit(sem, Ok(Deadline::Never), || sem_wait::real(sem))
    }

    fn sem_timedwait(sem: *mut sem_t, time: *const timespec) -> c_int {
        take_permit(sem, Deadline::on(CLOCK_REALTIME, &*time), || sem_timedwait::real(sem, time))
    }

    fn sem_clockwait(sem: *mut sem_t, clock: clockid_t, time: *const timespec) -> c_int {
        take_permit(sem, Deadline::on(clock, &*time), || sem_clockwait::real(sem, clock, time))
    }
}

unsafe fn take_permit(sem: *mut sem_t, deadline: Result<Deadline>, real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the hook's argument.
    let attempt = || check(unsafe { libc::sem_trywait(sem) });
    Call::run(|call| {
        let deadline = deadline?;
        if attempt().is_ok() {
            return Ok(0);
        }
        if !call.may_park() {
            return check(real());
        }
        let place = Place::at_back(sem as usize);
        let result = loop {
            match deadline.left() {
                0 => break attempt().or(Err(libc::ETIMEDOUT)),
                _ if place.is_at_front() => {
                    // SAFETY: a semaphore has no holder.
                    break attempt().or_else(|_| unsafe { call.block(|| check(real())) });
                }
                left => _ = place.wait(left),
            }
        };
        place.leave();
        line::nudge_first(sem as usize);
        result
    }) as c_int
}
