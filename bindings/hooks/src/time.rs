//! Spans and deadlines, in nanoseconds.

use crate::errno::Result;
use crate::weft::weft_now;
use libc::{EINVAL, clockid_t, timespec, timeval};

pub const MICROSECOND: i64 = 1000;
pub const MILLISECOND: i64 = 1000 * MICROSECOND;
pub const SECOND: i64 = 1000 * MILLISECOND;
/// As a span and as a deadline.
pub const NEVER: i64 = i64::MAX;

/// The time may be negative.
pub fn of_timespec(time: &timespec) -> Result<i64> {
    let is_valid = (0..SECOND).contains(&time.tv_nsec);
    is_valid.then(|| time.tv_sec.saturating_mul(SECOND).saturating_add(time.tv_nsec)).ok_or(EINVAL)
}

pub fn span(time: &timespec) -> Result<i64> {
    if time.tv_sec < 0 { Err(EINVAL) } else { of_timespec(time) }
}

pub fn of_timeval(time: &timeval) -> i64 {
    time.tv_sec.saturating_mul(SECOND).saturating_add(time.tv_usec.saturating_mul(MICROSECOND))
}

pub fn to_timespec(nanos: i64) -> timespec {
    timespec { tv_sec: nanos / SECOND, tv_nsec: nanos % SECOND }
}

pub fn now(clock: clockid_t) -> i64 {
    let mut time = to_timespec(0);
    // SAFETY: the place is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * SECOND + time.tv_nsec
}

#[derive(Clone, Copy)]
pub enum Deadline {
    Never,
    /// By the runtime's clock.
    At(i64),
    On(clockid_t, i64),
}

impl Deadline {
    pub fn after(span: i64) -> Self {
        if span == NEVER { Self::Never } else { Self::At(weft_now().saturating_add(span)) }
    }

    /// The deadline of a `pthread_` function.
    pub fn on(clock: clockid_t, time: &timespec) -> Result<Self> {
        match clock {
            libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC => Ok(Self::On(clock, of_timespec(time)?)),
            _ => Err(EINVAL),
        }
    }

    /// How long to wait before asking again, or 0 if it has passed.
    pub fn left(self) -> i64 {
        match self {
            Self::Never => NEVER,
            Self::At(time) => time.saturating_sub(weft_now()).max(0),
            Self::On(libc::CLOCK_MONOTONIC, time) => time.saturating_sub(now(libc::CLOCK_MONOTONIC)).max(0),
            // The other clocks can jump.
            Self::On(clock, time) => time.saturating_sub(now(clock)).clamp(0, 10 * SECOND),
        }
    }
}

/// The pauses between looks at something that may change without notice.
pub struct Backoff(i64);

impl Backoff {
    pub fn new() -> Self {
        Self(25 * MICROSECOND)
    }

    pub fn pause(&mut self) -> i64 {
        self.0 = (2 * self.0).min(32 * MILLISECOND);
        self.0
    }
}
