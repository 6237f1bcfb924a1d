//! One blocking call on one descriptor, made of attempts that do not block.
//!
//! Nothing is remembered about a descriptor, and its flags are left alone. The kernel is asked each time whether it
//! blocks and for how long, so no change can go unnoticed, whoever makes it.

use crate::call::{Call, Switch};
use crate::descriptor::{blocks, option, probe};
use crate::errno::{self, Result};
use crate::lease::Lease;
use crate::time::{self, Deadline, NEVER};
use crate::weft::{Edge, READABLE, weft_yield};
use libc::{EAGAIN, POLLIN, POLLOUT, SO_RCVTIMEO, SO_SNDTIMEO};
use std::ffi::c_int;

pub struct Operation<'a> {
    pub call: &'a mut Call,
    /// Readiness does not tell when an attempt may succeed, and one that fails may itself cause an edge.
    pub is_blind: bool,
    edge: Edge,
    events: c_int,
    /// Set at the first wait, unless it was given.
    deadline: Option<Deadline>,
    lease: Option<Lease>,
}

impl<'a> Operation<'a> {
    pub fn new(call: &'a mut Call, fd: c_int, events: c_int) -> Self {
        call.switch = Switch::IfBlocking(fd);
        Self { call, is_blind: false, edge: Edge::after_now(fd, events), events, deadline: None, lease: None }
    }

    /// For a call that has its own timeout, and ignores the descriptor's flags.
    pub fn until(mut self, deadline: Deadline) -> Self {
        self.deadline = Some(deadline);
        self.call.switch = Switch::Expected;
        self
    }

    /// The number that stood for the file at the last attempt.
    pub fn fd(&self) -> c_int {
        self.edge.fd
    }

    pub fn attempt<T>(&mut self, attempt: impl FnOnce(c_int) -> T) -> T {
        let Some(lease) = &self.lease else { return attempt(self.edge.fd) };
        lease.with(|fd| {
            self.edge = Edge::after_now(fd, self.events);
            attempt(fd)
        })
    }

    /// Waits until another attempt is worth making. Fails with EAGAIN if the real call would not wait any more.
    pub fn wait(&mut self) -> Result {
        let fd = self.fd();
        let deadline = match self.deadline {
            Some(deadline) => deadline,
            None if self.lease.is_none() && !blocks(fd) => return Err(EAGAIN),
            // On a busy carrier the answer has often come by the next turn, which saves setting up a wait.
            None if self.lease.is_none() && self.call.may_park() => {
                self.lease = Some(Lease::new(fd));
                weft_yield();
                return Ok(());
            }
            None => {
                let timeout = option(fd, if self.events == READABLE { SO_RCVTIMEO } else { SO_SNDTIMEO });
                let span = timeout.map(|timeout| time::of_timeval(&timeout)).ok().filter(|&span| span > 0);
                *self.deadline.insert(Deadline::after(span.unwrap_or(NEVER)))
            }
        };
        let left = Some(deadline.left()).filter(|&left| left > 0).ok_or(EAGAIN)?;
        if self.call.may_park() {
            self.lease.get_or_insert_with(|| Lease::new(fd));
        }
        if self.is_blind {
            let span = left.min(self.call.pause());
            return self.call.wait(&[], span);
        }
        self.call.wait(std::slice::from_ref(&self.edge), left)
    }

    /// Repeats `attempt` while it gives EAGAIN.
    pub fn retry<T>(&mut self, mut attempt: impl FnMut(c_int) -> Result<T>) -> Result<T> {
        loop {
            match self.attempt(&mut attempt) {
                Err(EAGAIN) => self.wait()?,
                result => return result,
            }
        }
    }

    /// For a call that has no form which never blocks. Another process may get there first, so even when the
    /// descriptor is ready the call goes to a helper. Threads take turns, so that one helper is enough.
    ///
    /// # Safety
    /// `real` does not mind which OS thread it runs on.
    pub unsafe fn when_ready(mut self, real: impl Fn(c_int) -> isize) -> Result<usize> {
        let fd = self.fd();
        if !blocks(fd) || !self.call.may_park() {
            return errno::check(real(fd));
        }
        self.lease.get_or_insert_with(|| Lease::new(fd));
        let events = if self.events == READABLE { POLLIN } else { POLLOUT };
        while self.attempt(|fd| probe(fd, events)) == 0
            || !self.lease.as_ref().is_some_and(|lease| lease.take_turn(self.events))
        {
            self.wait()?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.on_helper(real) }
    }

    /// Has a helper make the blocking call.
    ///
    /// # Safety
    /// As for [`Self::when_ready`].
    pub unsafe fn on_helper(mut self, real: impl Fn(c_int) -> isize) -> Result<usize> {
        let fd = self.fd();
        if !self.call.may_park() {
            return errno::check(real(fd));
        }
        let lease = self.lease.get_or_insert_with(|| Lease::new(fd));
        // SAFETY: the caller's promise.
        unsafe { self.call.block_in_transfer(|| lease.lend(|fd| errno::check(real(fd)))) }
    }
}
