//! Edges from epoll.

use crate::sys::net::{Descriptor, borrow};
use crate::sys::poll::{Edge, Interest};
use crate::sys::{Result, clock::time_until};
use rustix::buffer::spare_capacity;
use rustix::event::{Timespec, epoll};
use std::os::fd::AsRawFd;
use std::sync::{Mutex, PoisonError};
use std::{num::NonZeroUsize, time::Duration};

const BATCH: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// The key that `polling` keeps for its own events.
const RESERVED_KEY: u64 = usize::MAX as u64;

/// An edge-triggered `polling::Poller`.
///
/// `polling` spends five system calls on a wait that does not block, and neither asks for nor shows `EPOLLRDHUP`.
/// So registering and [`Self::poll`] go straight to its descriptor.
pub struct EdgeQueue {
    poller: polling::Poller,
    /// Held by the one OS thread that is taking events.
    buffers: Mutex<(polling::Events, Vec<epoll::Event>)>,
}

// SAFETY: only the pointer type in an event's key prevents these, and keys here are numbers.
unsafe impl Send for EdgeQueue {}
// SAFETY: as above.
unsafe impl Sync for EdgeQueue {}

impl EdgeQueue {
    pub fn new() -> Result<Self> {
        let buffers = (polling::Events::with_capacity(BATCH), Vec::with_capacity(BATCH.get()));
        Ok(Self { poller: polling::Poller::new()?, buffers: Mutex::new(buffers) })
    }

    /// It is readable while there are edges.
    pub fn descriptor(&self) -> Descriptor {
        self.poller.as_raw_fd()
    }

    fn flags(interest: Interest) -> epoll::EventFlags {
        use epoll::EventFlags as Flags;
        let mut flags = Flags::ET;
        flags.set(Flags::IN | Flags::PRI | Flags::RDHUP, interest.meets(Interest::READ));
        flags.set(Flags::OUT, interest.meets(Interest::WRITE));
        flags
    }

    /// A descriptor that is ready already gives an edge. Fails with `EXIST` if it has been added before.
    pub fn add(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        let key = epoll::EventData::new_u64(key);
        Ok(epoll::add(&self.poller, borrow(descriptor), key, Self::flags(interest))?)
    }

    pub fn modify(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        let key = epoll::EventData::new_u64(key);
        Ok(epoll::modify(&self.poller, borrow(descriptor), key, Self::flags(interest))?)
    }

    pub fn remove(&self, descriptor: Descriptor) {
        // It fails only if the program has closed the descriptor, which has the same effect.
        let _ = self.poller.delete(borrow(descriptor));
    }

    /// Reports what is ready, unless another OS thread is taking events. This may use up an interrupt.
    pub fn poll(&self, mut report: impl FnMut(Edge)) {
        use epoll::EventFlags as Flags;
        let Ok(mut buffers) = self.buffers.try_lock() else { return };
        let (portable, events) = &mut *buffers;
        let _ = epoll::wait(&self.poller, spare_capacity(events), Some(&Timespec::default()));
        for epoll::Event { flags, data, .. } in events.drain(..) {
            if data.u64() == RESERVED_KEY {
                // Only a wait of its own makes `polling` arm its notifier again.
                self.take(portable, Some(Duration::ZERO), &mut report);
                continue;
            }
            let read = flags.intersects(!Flags::OUT);
            let write = flags.intersects(Flags::OUT | Flags::HUP | Flags::ERR);
            let plain = (Flags::IN | Flags::OUT).contains(flags);
            report(Edge { key: data.u64(), ready: Interest::new(read, write), plain });
        }
    }

    /// Blocks until an edge, an interrupt or `deadline`. `is_called_off` is asked once nobody else can use up an
    /// interrupt.
    pub fn wait(&self, deadline: i64, is_called_off: impl FnOnce() -> bool, report: impl FnMut(Edge)) {
        let mut buffers = self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_called_off() {
            let timeout = time_until(deadline).map(|nanos| Duration::from_nanos(nanos as u64));
            self.take(&mut buffers.0, timeout, report);
        }
    }

    fn take(&self, events: &mut polling::Events, timeout: Option<Duration>, report: impl FnMut(Edge)) {
        events.clear();
        let _ = self.poller.wait(events, timeout);
        let edge = |event: polling::Event| Edge {
            key: event.key as u64,
            ready: Interest::new(event.readable, event.writable),
            plain: false,
        };
        events.iter().map(edge).for_each(report);
    }

    /// Ends the current or the next [`Self::wait`].
    pub fn interrupt(&self) {
        let _ = self.poller.notify();
    }
}
