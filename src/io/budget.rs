//! One timeout, spent over the several waits of one call.

use crate::driver::Visit;
use crate::scheduler;
use crate::sys::clock::NEVER;
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::{Caller, Limit, Timeout};

pub struct Budget {
    pub caller: Caller,
    timeout: Timeout,
    /// Set at the first wait.
    limit: Option<Limit>,
    spent: bool,
}

impl Budget {
    /// Fails in a cancelled thread.
    #[inline]
    pub fn new(timeout: Timeout) -> Result<Self> {
        let mut budget = Self { caller: Caller::current(), timeout, limit: None, spent: timeout.is_zero() };
        budget.give_way()?;
        Ok(budget)
    }

    /// For between two steps that may both succeed without a wait.
    #[inline]
    pub fn give_way(&mut self) -> Result {
        // A socket that is always ready would otherwise keep its thread on the carrier for good.
        if !self.spent && Caller::checkpoint() {
            self.caller = Caller::current();
        }
        self.caller.check_cancel()
    }

    #[inline]
    pub fn may_let_others_run(&self) -> bool {
        !self.spent
            && !self.caller.blocks()
            && self.caller.carrier().is_some_and(|carrier| carrier.backlog() > 0)
    }

    /// A yield that counts against the timeout.
    #[inline]
    pub fn let_others_run(&mut self) -> Result {
        self.limit();
        self.caller.yield_now();
        self.caller.check_cancel()
    }

    /// Whether the next attempt is the last.
    #[inline]
    pub fn is_spent(&self) -> bool {
        self.spent
    }

    #[inline]
    pub fn limit(&mut self) -> Limit {
        *self.limit.get_or_insert_with(|| self.caller.limit(self.timeout))
    }

    /// An even part of the time that is left, for the first of `count` attempts.
    pub fn share(&mut self, count: usize) -> Timeout {
        match self.limit().deadline {
            NEVER => Timeout::FOREVER,
            deadline => Timeout((deadline - scheduler::now()).max(0) / count as i64),
        }
    }

    /// Waits until another attempt is worth making. One follows the deadline, because a busy runtime may see a
    /// timer before an edge that came earlier.
    #[inline]
    pub fn await_edge(&mut self, visits: &mut [Visit], reason: Reason) -> Result {
        if self.spent {
            return Err(Errno::TIMEDOUT);
        }
        // Edges that keep coming, with nothing behind them for this thread, must not put off the deadline.
        let is_late =
            self.limit.is_some_and(|limit| limit.deadline != NEVER && scheduler::now() >= limit.deadline);
        let limit = self.limit();
        match if is_late { Err(Errno::TIMEDOUT) } else { self.caller.await_edge(visits, reason, limit) } {
            Err(Errno::TIMEDOUT) => self.spent = true,
            result => result?,
        }
        Ok(())
    }
}
