//! Edges from epoll.

use crate::sys::net::{Descriptor, borrow};
use crate::sys::poll::{Edge, Interest};
use crate::sys::queue::{BATCH, Queue};
pub use crate::sys::unix::net::probe;
use crate::sys::{Result, keeping_errno};
use rustix::event::epoll;
use std::os::fd::AsRawFd;
use std::time::Duration;

/// The key that `polling` keeps for its own events.
const RESERVED_KEY: u64 = usize::MAX as u64;

/// An edge-triggered `polling::Poller`.
///
/// `polling` spends five system calls on a wait that does not block, and neither asks for nor shows `EPOLLRDHUP`.
/// So registering and [`Self::poll`] go straight to its descriptor.
pub struct EdgeQueue(Queue<Vec<epoll::Event>>);

// SAFETY: only the pointer type in an event's key prevents these, and keys here are numbers.
unsafe impl Send for EdgeQueue {}
// SAFETY: as above.
unsafe impl Sync for EdgeQueue {}

impl EdgeQueue {
    pub fn new() -> Result<Self> {
        Queue::new(Vec::with_capacity(BATCH.get())).map(Self)
    }

    /// It is readable while there are edges.
    pub(super) fn descriptor(&self) -> Descriptor {
        self.0.poller.as_raw_fd()
    }

    fn flags(interest: Interest) -> epoll::EventFlags {
        use epoll::EventFlags as Flags;
        let mut flags = Flags::ET;
        flags.set(Flags::IN | Flags::PRI | Flags::RDHUP, interest.meets(Interest::READ));
        flags.set(Flags::OUT, interest.meets(Interest::WRITE));
        flags
    }

    pub fn add(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        let key = epoll::EventData::new_u64(key);
        Ok(epoll::add(&self.0.poller, borrow(descriptor), key, Self::flags(interest))?)
    }

    pub fn modify(&self, descriptor: Descriptor, key: u64, interest: Interest) -> Result {
        let key = epoll::EventData::new_u64(key);
        Ok(epoll::modify(&self.0.poller, borrow(descriptor), key, Self::flags(interest))?)
    }

    /// A registration lasts.
    #[inline(always)]
    pub fn arm(&self, _key: u64, _interest: Interest) -> Result {
        Ok(())
    }

    pub fn remove(&self, descriptor: Descriptor, _key: u64) {
        // It fails only if the program has closed the descriptor, which has the same effect.
        let _ = self.0.poller.delete(borrow(descriptor));
    }

    pub fn poll(&self, mut report: impl FnMut(Edge)) {
        use epoll::EventFlags as Flags;
        let Ok(mut buffers) = self.0.buffers.try_lock() else { return };
        let (portable, events) = &mut *buffers;
        take_ready(self.0.poller.as_raw_fd(), events);
        for epoll::Event { flags, data, .. } in events.drain(..) {
            if data.u64() == RESERVED_KEY {
                // Only a wait of its own makes `polling` arm its notifier again.
                self.0.take(portable, Some(Duration::ZERO), &mut report);
                continue;
            }
            let read = flags.intersects(!Flags::OUT);
            let write = flags.intersects(Flags::OUT | Flags::HUP | Flags::ERR);
            let plain = (Flags::IN | Flags::OUT).contains(flags);
            report(Edge { key: data.u64(), ready: Interest::new(read, write), plain });
        }
    }

    pub fn wait(&self, deadline: i64, is_called_off: impl FnOnce() -> bool, report: impl FnMut(Edge)) {
        self.0.wait(deadline, is_called_off, report);
    }

    pub fn interrupt(&self) {
        self.0.interrupt();
    }
}

/// Fills an empty buffer, without waiting. rustix leaves the last argument unset, which Valgrind reports.
fn take_ready(epoll: Descriptor, events: &mut Vec<epoll::Event>) {
    let (start, room, none) = (events.as_mut_ptr(), events.capacity(), 0usize);
    // SAFETY: the kernel stores at most `room` events, and returns how many, or -1.
    unsafe {
        let take = || libc::syscall(libc::SYS_epoll_pwait, epoll as usize, start, room, none, none, none);
        events.set_len(keeping_errno(take).max(0) as usize);
    }
}
