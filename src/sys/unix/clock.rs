//! The monotonic clock.

use crate::sys::clock::{SECOND, timespec};
use rustix::time::{ClockId, clock_gettime};

#[inline]
pub fn now() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * SECOND + time.tv_nsec
}

/// Blocks the OS thread for about this long.
pub fn pause(nanos: i64) {
    let _ = rustix::thread::nanosleep(&timespec(nanos));
}
