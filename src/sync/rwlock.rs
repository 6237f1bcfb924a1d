//! A read-write lock that serves readers and writers in the order in which they came, so neither side starves.

use super::gate::{Gate, Rule};
use crate::sys::{Errno, Result};
use crate::thread::{Reason, Thread};
use crate::wait::{Caller, Timeout};

const READ: usize = 0;
const WRITE: usize = 1;

pub type RwLock = Gate<Holders>;

#[derive(Default)]
pub struct Holders {
    /// A [`Thread::identity`], or 0.
    writer: u64,
    readers: u64,
}

impl Rule for Holders {
    const REASON: Reason = Reason::RwLock;

    fn allows(&self, request: usize) -> bool {
        self.writer == 0 && (request == READ || self.readers == 0)
    }

    fn grant(&mut self, request: usize, thread: &Thread) {
        if request == READ { self.readers += 1 } else { self.writer = thread.identity() }
    }

    fn owner(&self) -> Option<&u64> {
        Some(&self.writer)
    }

    fn check(&self, thread: &Thread) -> Result {
        if self.writer == thread.identity() { Err(Errno::DEADLK) } else { Ok(()) }
    }
}

impl RwLock {
    #[inline(always)]
    pub fn read(&self, caller: &mut Caller, timeout: Timeout) -> Result {
        self.pass(caller, READ, timeout)
    }

    #[inline(always)]
    pub fn write(&self, caller: &mut Caller, timeout: Timeout) -> Result {
        self.pass(caller, WRITE, timeout)
    }

    #[inline(always)]
    pub fn unlock_read(&self, caller: &Caller) -> Result {
        self.update(caller, |held| held.readers.checked_sub(1).map(|rest| held.readers = rest))
            .ok_or(Errno::PERM)
    }

    #[inline(always)]
    pub fn unlock_write(&self, caller: &Caller) -> Result {
        let me = caller.thread().identity();
        self.update(caller, |held| (held.writer == me).then(|| held.writer = 0)).ok_or(Errno::PERM)
    }
}
