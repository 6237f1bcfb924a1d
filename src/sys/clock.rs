//! The monotonic clock, in nanoseconds.

pub use super::os::clock::{now, pause};
use rustix::event::Timespec;

pub const MICROSECOND: i64 = 1_000;
pub const MILLISECOND: i64 = 1_000_000;
pub const SECOND: i64 = 1_000_000_000;

/// A time that never comes.
pub const NEVER: i64 = i64::MAX;

pub(super) fn timespec(nanos: i64) -> Timespec {
    Timespec { tv_sec: nanos / SECOND, tv_nsec: (nanos % SECOND) as _ }
}

/// `None` for [`NEVER`].
pub(super) fn time_until(deadline: i64) -> Option<i64> {
    (deadline != NEVER).then(|| (deadline - now()).max(0))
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
