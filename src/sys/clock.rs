//! The monotonic clock, in nanoseconds.

use rustix::time::{ClockId, Timespec, clock_gettime};

pub const MICROSECOND: i64 = 1_000;
pub const MILLISECOND: i64 = 1_000_000;
pub const SECOND: i64 = 1_000_000_000;

/// A time that never comes.
pub const NEVER: i64 = i64::MAX;

#[inline]
pub fn now() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * SECOND + time.tv_nsec
}

pub(super) fn timespec(nanos: i64) -> Timespec {
    Timespec { tv_sec: nanos / SECOND, tv_nsec: nanos % SECOND }
}

/// Blocks the OS thread for about this long.
pub fn pause(nanos: i64) {
    let _ = rustix::thread::nanosleep(&timespec(nanos));
}

/// Spins until `done`, for at most `nanos`, and says whether it came true.
pub fn spin_within(nanos: i64, mut done: impl FnMut() -> bool) -> bool {
    // A model must not depend on real time.
    let end = if cfg!(loom) { 0 } else { now() + nanos };
    while !done() {
        if now() >= end {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}
