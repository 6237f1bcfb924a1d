//! What may end a wait besides the thing waited for.

use super::Caller;
use crate::sys::clock::{self, NEVER};
use crate::sys::{Errno, Result};

/// A span of nanoseconds. The clock is not read until a wait really begins.
#[derive(Clone, Copy)]
pub struct Timeout(pub i64);

impl Timeout {
    pub const FOREVER: Self = Self(-1);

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
        if self.0 < 0 { NEVER } else { clock::now().saturating_add(self.0) }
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

impl Caller {
    /// The usual limit: the timeout, and a cancel outside a shield.
    #[inline(always)]
    pub fn limit(&self, timeout: Timeout) -> Limit {
        Limit { deadline: timeout.deadline(), cancellable: !self.thread.is_shielded() }
    }
}
