//! One runtime's view of which descriptors are ready.

use super::sources;
use crate::base::Signal;
use crate::sys::atomic::{Mutex, SeqCst, fence};
use crate::sys::net::{self, Descriptor, OwnedDescriptor};
use crate::sys::poll::{Edge, EdgeQueue, Interest};
use crate::sys::{Errno, Result};
use crate::thread::Batch;
use std::sync::{Arc, Weak};

pub struct Poller {
    queue: EdgeQueue,
    /// By descriptor, the key that was last added under that number. The program may close a descriptor that it
    /// has only lent, and the end of that watch must then leave the number's next user alone.
    keys: Mutex<Vec<u64>>,
}

/// A descriptor's registration with a poller. It does not keep the poller's runtime from being freed.
pub(super) struct Watch {
    poller: Weak<Poller>,
    key: u64,
    descriptor: Descriptor,
    interest: Interest,
    /// The kernel takes a descriptor only once, so a second watch is on a copy. So is one that must outlast a close.
    _copy: Option<OwnedDescriptor>,
}

impl Poller {
    pub fn new() -> Result<Self> {
        Ok(Self { queue: EdgeQueue::new()?, keys: Mutex::new(Vec::new()) })
    }

    pub(super) fn queue(&self) -> &EdgeQueue {
        &self.queue
    }

    /// Claims the threads whose descriptors are ready. The caller must wake them.
    pub fn poll(&self) -> Batch {
        let mut ready = Batch::new();
        self.queue.poll(|edge| deliver(edge, &mut ready));
        ready
    }

    /// [`Self::poll`], after blocking until there is an edge, `deadline` passes, or somebody raises `signal` and
    /// then calls [`Self::interrupt`].
    pub fn wait(&self, signal: &Signal, deadline: i64) -> Batch {
        let mut ready = Batch::new();
        let is_called_off = || {
            // Pairs with the fence in `interrupt`.
            fence(SeqCst);
            signal.is_raised()
        };
        self.queue.wait(deadline, is_called_off, |edge| deliver(edge, &mut ready));
        ready
    }

    pub fn interrupt(&self) {
        fence(SeqCst);
        self.queue.interrupt();
    }

    /// Makes sure that the file which now has this number is registered under `key`, for as long as it is open.
    /// Only the kernel can tell whether it is the same file as last time.
    pub(super) fn keep(&self, descriptor: Descriptor, key: u64) -> Result {
        let is_known = self.keys.lock().get(descriptor as usize) == Some(&key);
        let add = if is_known {
            self.queue.add(descriptor, key, Interest::BOTH)
        } else {
            self.add(descriptor, key, Interest::BOTH)
        };
        match add {
            Err(Errno::EXIST) if is_known => Ok(()),
            // A file that cannot be polled never changes.
            Err(Errno::PERM) => Ok(()),
            result => result,
        }
    }

    fn add(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        let (mut keys, index) = (self.keys.lock(), descriptor as usize);
        let missing = (index + 1).saturating_sub(keys.len());
        keys.try_reserve(missing)?;
        self.queue.add(descriptor, key, interest)?;
        keys.extend(std::iter::repeat_n(0, missing));
        keys[index] = key;
        Ok(())
    }
}

fn deliver(edge: Edge, ready: &mut Batch) {
    if let Ok(source) = sources::find(edge.key) {
        source.deliver(edge, ready);
    }
}

impl Watch {
    pub fn new(
        poller: &Arc<Poller>,
        mut descriptor: Descriptor,
        key: u64,
        interest: Interest,
        needs_copy: bool,
    ) -> Result<Self> {
        let copy = match (!needs_copy).then(|| poller.add(descriptor, key, interest)) {
            None | Some(Err(Errno::EXIST)) => {
                let copy = net::duplicate(descriptor)?;
                descriptor = net::number(&copy);
                poller.add(descriptor, key, interest)?;
                Some(copy)
            }
            Some(result) => result.map(|()| None)?,
        };
        Ok(Self { poller: Arc::downgrade(poller), key, descriptor, interest, _copy: copy })
    }

    pub fn is_with(&self, poller: &Arc<Poller>) -> bool {
        self.poller.as_ptr() == Arc::as_ptr(poller)
    }

    /// `poller` is the one that it [is with](Self::is_with).
    pub fn widen(&mut self, poller: &Poller, interest: Interest) -> Result {
        poller.queue.arm(self.key, interest)?;
        let interest = self.interest.with(interest);
        if interest != self.interest {
            poller.queue.modify(self.descriptor, self.key, interest)?;
            self.interest = interest;
        }
        Ok(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Some(poller) = self.poller.upgrade() else { return };
        let keys = poller.keys.lock();
        if keys[self.descriptor as usize] == self.key {
            poller.queue.remove(self.descriptor, self.key);
        }
    }
}
