//! Sleeps, which always run to their end, and `sched_yield`.

use crate::call::Call;
use crate::time::{self, Deadline, MICROSECOND, SECOND};
use crate::{caller::Site, weft};
use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_TAI, clockid_t, timespec};
use std::ffi::{c_int, c_uint};

hooks_with_site! { |site|
    fn sleep(seconds: c_uint) -> c_uint {
        if park(site, || weft::sleep(i64::from(seconds) * SECOND)) { 0 } else { sleep::real(seconds) }
    }

    fn usleep(micros: c_uint) -> c_int {
        if park(site, || weft::sleep(i64::from(micros) * MICROSECOND)) { 0 } else { usleep::real(micros) }
    }

    fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
        if valid(time).is_some_and(|span| park(site, || weft::sleep(span))) { 0 } else { nanosleep::real(time, left) }
    }

    fn clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int {
        let wait = |nanos| {
            if flags & libc::TIMER_ABSTIME == 0 {
                return weft::sleep(nanos);
            }
            while let left @ 1.. = Deadline::On(clock, nanos).left() {
                weft::sleep(left);
            }
        };
        let is_plain = matches!(clock, CLOCK_REALTIME | CLOCK_MONOTONIC | CLOCK_BOOTTIME | CLOCK_TAI);
        if is_plain && valid(time).is_some_and(|nanos| park(site, || wait(nanos))) { 0 } else { clock_nanosleep::real(clock, flags, time, left) }
    }

    /// Whoever spins on it may be waiting for a thread that is parked in a hook on this carrier.
    fn sched_yield() -> c_int {
        park(site, || weft::weft_yield());
        sched_yield::real()
    }
}

unsafe fn valid(time: *const timespec) -> Option<i64> {
    // SAFETY: the hook's argument.
    time::span(unsafe { time.as_ref() }?).ok()
}

/// Runs `wait` and returns true, unless the caller must keep its OS thread.
fn park(site: Site, wait: impl FnOnce()) -> bool {
    let mut call = Call::new();
    (!site.is_allocator() && call.may_park()).then(wait).is_some()
}
