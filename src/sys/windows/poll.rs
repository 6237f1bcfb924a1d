//! Edges from a completion port.
//!
//! Windows only answers one question at a time: is this socket ready, now or later? So each waiter *arms* its
//! direction, and an answer disarms the directions that it names and asks again about the rest. A direction that is
//! ready when it is armed gives an edge at once, so none is missed while it is disarmed.

use crate::sys::atomic::{AtomicUsize, Mutex, SeqCst, fence};
use crate::sys::net::{Descriptor, borrow};
use crate::sys::poll::{Edge, Interest};
use crate::sys::queue::{Queue, event, refusal};
use crate::sys::{Errno, Result, clock};
use rustix::event::PollFd;
use std::sync::PoisonError;
use std::{collections::HashMap, mem::ManuallyDrop};

/// A question holds a handle until its answer has been taken, and the answer that it was cancelled can come late.
/// So a port is never closed, but kept for the next runtime, which takes those answers.
static UNUSED: std::sync::Mutex<Vec<Queue<()>>> = std::sync::Mutex::new(Vec::new());

pub struct EdgeQueue {
    queue: ManuallyDrop<Queue<()>>,
    /// By key.
    armed: Mutex<HashMap<u64, (Descriptor, Interest)>>,
    waiters: AtomicUsize,
}

impl EdgeQueue {
    pub fn new() -> Result<Self> {
        let unused = UNUSED.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(Self {
            queue: ManuallyDrop::new(unused.map_or_else(|| Queue::new(()), Ok)?),
            armed: Mutex::new(HashMap::new()),
            waiters: AtomicUsize::new(0),
        })
    }

    pub fn add(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        let mut armed = self.armed.lock();
        armed.try_reserve(1)?;
        // SAFETY: it is removed before it is closed: see `MAY_CLOSE_WATCHED`.
        unsafe { self.queue.poller.add(&borrow(descriptor), event(key, interest)) }.map_err(refusal)?;
        armed.insert(key, (descriptor, interest));
        self.submit();
        Ok(())
    }

    /// [`Self::arm`] does all that is needed.
    pub fn modify(&self, _descriptor: Descriptor, _key: u64, _interest: Interest) -> Result {
        Ok(())
    }

    pub fn arm(&self, key: u64, interest: Interest) -> Result {
        let mut all = self.armed.lock();
        let (descriptor, armed) = all.get_mut(&key).ok_or(Errno::BADF)?;
        if armed.with(interest) != *armed {
            self.queue.poller.modify(borrow(*descriptor), event(key, armed.with(interest)))?;
            *armed = armed.with(interest);
            self.submit();
        }
        Ok(())
    }

    /// `polling` puts a change off until the next wait if it sees none under way, and so can miss one that is just
    /// beginning. That wait has to begin again.
    fn submit(&self) {
        // Pairs with the count in `wait`.
        fence(SeqCst);
        if self.waiters.load(SeqCst) > 0 {
            self.interrupt();
        }
    }

    pub fn remove(&self, descriptor: Descriptor, key: u64) {
        let mut armed = self.armed.lock();
        armed.remove(&key);
        let _ = self.queue.poller.delete(borrow(descriptor));
    }

    fn disarm(&self, edge: Edge) -> Edge {
        if let Some((descriptor, armed)) = self.armed.lock().get_mut(&edge.key) {
            armed.0 &= !edge.ready.0;
            if *armed != Interest::NONE {
                let _ = self.queue.poller.modify(borrow(*descriptor), event(edge.key, *armed));
            }
        }
        edge
    }

    pub fn poll(&self, mut report: impl FnMut(Edge)) {
        self.queue.poll(|edge| report(self.disarm(edge)));
    }

    pub fn wait(&self, deadline: i64, is_called_off: impl FnOnce() -> bool, mut report: impl FnMut(Edge)) {
        self.waiters.fetch_add(1, SeqCst);
        self.queue.wait(deadline, is_called_off, |edge| report(self.disarm(edge)));
        self.waiters.fetch_sub(1, SeqCst);
    }

    pub fn interrupt(&self) {
        self.queue.interrupt();
    }
}

impl Drop for EdgeQueue {
    fn drop(&mut self) {
        for &(descriptor, _) in self.armed.lock().values() {
            let _ = self.queue.poller.delete(borrow(descriptor));
        }
        self.queue.poll(|_| {});
        // SAFETY: the field is not used again.
        let queue = unsafe { ManuallyDrop::take(&mut self.queue) };
        UNUSED.lock().unwrap_or_else(PoisonError::into_inner).push(queue);
    }
}

/// `WSAPoll` refuses a list without a socket in it.
pub fn probe(probes: &mut [PollFd<'_>], nanos: Option<i64>) -> rustix::io::Result<usize> {
    if probes.is_empty() {
        clock::pause(nanos.unwrap_or(clock::SECOND));
        return Ok(0);
    }
    match rustix::event::poll(probes, nanos.map(clock::timespec).as_ref()) {
        Err(rustix::io::Errno::NOTSOCK) => Err(rustix::io::Errno::BADF),
        result => result,
    }
}
