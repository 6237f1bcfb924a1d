//! What may end a wait besides the thing waited for.

use super::{Caller, Line};
use crate::scheduler;
use crate::sys::clock::NEVER;
use crate::sys::{Errno, Result};
use crate::thread::{Outcome, Reason};

/// How long a call may wait. The clock is not read until a wait really begins.
///
/// From 0 up it is a span of nanoseconds. Below the two named values it is a deadline, counted from `i64::MIN`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Timeout(pub i64);

impl Timeout {
    pub const FOREVER: Self = Self(-1);
    /// For ever, and in a cancelled thread too.
    pub const UNINTERRUPTED: Self = Self(-2);

    #[inline(always)]
    pub fn new(nanos: i64) -> Result<Self> {
        if nanos >= Self::FOREVER.0 { Ok(Self(nanos)) } else { Err(Errno::INVAL) }
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn deadline(self) -> i64 {
        match self {
            Self::FOREVER | Self::UNINTERRUPTED => NEVER,
            Self(span @ 0..) => scheduler::now().saturating_add(span),
            Self(fixed) => fixed - i64::MIN,
        }
    }

    /// Starts the time, for a call that may wait more than once.
    #[inline(always)]
    pub fn fixed(self) -> Self {
        if self.0 > 0 { Self((i64::MIN + self.deadline()).min(Self::UNINTERRUPTED.0 - 1)) } else { self }
    }
}

#[derive(Clone, Copy)]
pub struct Limit {
    pub deadline: i64,
    pub(super) cancellable: bool,
}

impl Limit {
    /// For the waits that a cancel does not interrupt.
    #[inline(always)]
    pub fn uncancellable(deadline: i64) -> Self {
        Self { deadline, cancellable: false }
    }
}

impl Outcome {
    /// Fails if it was the limit that ended the wait.
    #[inline(always)]
    pub fn check(self) -> Result<Self> {
        match self {
            Self::TIMED_OUT => Err(Errno::TIMEDOUT),
            Self::CANCELLED => Err(Errno::CANCELED),
            _ => Ok(self),
        }
    }
}

impl Caller {
    /// The usual limit: the timeout, and a cancel outside a shield.
    #[inline(always)]
    pub fn limit(&self, timeout: Timeout) -> Limit {
        let cancellable = timeout != Timeout::UNINTERRUPTED && !self.thread.is_shielded();
        Limit { deadline: timeout.deadline(), cancellable }
    }

    /// Until the matching [`Self::leave_shield`], a cancel does not interrupt the caller's waits.
    pub fn enter_shield(&self) -> Result {
        let depth = self.thread.shields.get().checked_add(1).ok_or(Errno::OVERFLOW)?;
        self.thread.shields.set(depth);
        Ok(())
    }

    pub fn leave_shield(&self) -> Result {
        let depth = self.thread.shields.get().checked_sub(1).ok_or(Errno::PERM)?;
        self.thread.shields.set(depth);
        Ok(())
    }

    /// [`Self::check_cancel`], unless `timeout` ignores a cancel.
    #[inline(always)]
    pub fn check_cancel_in(&self, timeout: Timeout) -> Result {
        if timeout == Timeout::UNINTERRUPTED { Ok(()) } else { self.check_cancel() }
    }

    /// Arms the caller for one source, unless it only wanted to try.
    #[inline(always)]
    pub fn begin_wait(&self, reason: Reason, timeout: Timeout) -> Result<Limit> {
        let limit = self.limit_for_wait(timeout)?;
        self.arm(reason, limit);
        Ok(limit)
    }

    /// [`Self::begin_wait`] for a wait that also runs out after `longest`.
    pub fn begin_short_wait(&self, reason: Reason, timeout: Timeout, longest: Timeout) -> Result<Limit> {
        let mut limit = self.limit_for_wait(timeout)?;
        limit.deadline = limit.deadline.min(longest.deadline());
        self.arm(reason, limit);
        Ok(limit)
    }

    /// [`Self::begin_wait`] for several sources.
    pub fn begin_contested_wait(&self, reason: Reason, timeout: Timeout) -> Result<Limit> {
        let limit = self.limit_for_wait(timeout)?;
        self.arm_contested(reason, limit);
        Ok(limit)
    }

    /// [`Self::begin_wait`], at the back of `line`.
    #[inline(always)]
    pub fn enlist(&self, line: &mut Line, reason: Reason, request: usize, timeout: Timeout) -> Result<Limit> {
        self.begin_wait(reason, timeout).inspect(|_| line.push(self.node(request)))
    }

    #[inline(always)]
    fn limit_for_wait(&self, timeout: Timeout) -> Result<Limit> {
        if timeout.is_zero() { Err(Errno::TIMEDOUT) } else { Ok(self.limit(timeout)) }
    }
}
