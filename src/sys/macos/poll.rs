//! Edges from kqueue.

use crate::sys::Result;
use crate::sys::net::{Descriptor, borrow};
use crate::sys::poll::{Edge, Interest};
use crate::sys::queue::{Queue, event, refusal};
pub use crate::sys::unix::net::probe;
use polling::PollMode;
use std::os::fd::AsRawFd;

pub struct EdgeQueue(Queue<()>);

impl EdgeQueue {
    pub fn new() -> Result<Self> {
        Queue::new(()).map(Self)
    }

    /// It is readable while there are edges.
    pub(super) fn descriptor(&self) -> Descriptor {
        self.0.poller.as_raw_fd()
    }

    pub fn add(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        // SAFETY: it is removed before it is closed: see `MAY_CLOSE_WATCHED`.
        unsafe { self.0.poller.add_with_mode(descriptor, event(key, interest), PollMode::Edge) }
            .map_err(refusal)
    }

    pub fn modify(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        Ok(self.0.poller.modify_with_mode(borrow(descriptor), event(key, interest), PollMode::Edge)?)
    }

    /// A registration lasts.
    pub fn arm(&self, _key: u64, _interest: Interest) -> Result {
        Ok(())
    }

    pub fn remove(&self, descriptor: Descriptor, _key: u64) {
        let _ = self.0.poller.delete(borrow(descriptor));
    }

    pub fn poll(&self, report: impl FnMut(Edge)) {
        self.0.poll(report);
    }

    pub fn wait(&self, deadline: i64, is_called_off: impl FnOnce() -> bool, report: impl FnMut(Edge)) {
        self.0.wait(deadline, is_called_off, report);
    }

    pub fn interrupt(&self) {
        self.0.interrupt();
    }
}
