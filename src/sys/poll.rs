//! Learning from the kernel that descriptors are ready.

use super::clock::{self, MILLISECOND, NEVER};
use super::net::{Descriptor, OwnedDescriptor, borrow};
use super::{Errno, Result};
use rustix::buffer::spare_capacity;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, epoll, eventfd};
use smallvec::SmallVec;
use std::os::fd::AsRawFd;
use std::sync::{Mutex, PoisonError};
use std::{num::NonZeroUsize, time::Duration};

const BATCH: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// The key that `polling` keeps for its own events.
const RESERVED_KEY: u64 = usize::MAX as u64;

/// A set of directions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Interest(pub u8);

impl Interest {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const BOTH: Self = Self(3);

    fn new(read: bool, write: bool) -> Self {
        Self(u8::from(read) | u8::from(write) << 1)
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A descriptor has become ready.
#[derive(Clone, Copy)]
pub struct Edge {
    pub key: u64,
    pub ready: Interest,
    /// Nothing but ordinary bytes waits to be read: no end of stream, error or urgent mark.
    pub plain: bool,
}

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

fn time_until(deadline: i64) -> Option<i64> {
    (deadline != NEVER).then(|| (deadline - clock::now()).max(0))
}

/// A question about one descriptor's present state, and its answer.
#[repr(transparent)]
pub struct Probe(PollFd<'static>);

impl Probe {
    pub fn new(descriptor: Descriptor, interest: Interest) -> Self {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, interest.meets(Interest::READ));
        flags.set(PollFlags::OUT, interest.meets(Interest::WRITE));
        Self(PollFd::from_borrowed_fd(borrow(descriptor), flags))
    }

    /// After an error or a hang-up nothing blocks, so every direction that was asked about is ready.
    pub fn ready(&self, asked: Interest) -> Result<Interest> {
        match self.0.revents() {
            flags if flags.contains(PollFlags::NVAL) => Err(Errno::BADF),
            flags if flags.intersects(PollFlags::ERR | PollFlags::HUP) => Ok(asked),
            flags => Ok(Interest::new(flags.contains(PollFlags::IN), flags.contains(PollFlags::OUT))),
        }
    }
}

/// Fills in the answers, and blocks for up to `nanos` until there is one. It may return early.
pub fn probe(probes: &mut [Probe], nanos: Option<i64>) -> Result {
    // SAFETY: `Probe` is a transparent wrapper.
    let probes = unsafe { &mut *(std::ptr::from_mut(probes) as *mut [PollFd<'static>]) };
    match rustix::event::poll(probes, nanos.map(clock::timespec).as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Lets one OS thread end another's [`Bell::wait`].
pub struct Bell(Option<OwnedDescriptor>);

impl Bell {
    /// A process that has no descriptor left gets a mute bell, whose waits are short instead.
    pub fn new() -> Self {
        Self(eventfd(0, EventfdFlags::CLOEXEC).ok())
    }

    /// What [`Self::ring`] takes, unless it is mute. It is below 2³¹.
    pub fn number(&self) -> Option<u32> {
        self.0.as_ref().map(|descriptor| descriptor.as_raw_fd() as u32)
    }

    /// The bell's owner must [`Self::await_ring`] before it drops the bell.
    pub fn ring(number: u32) {
        let _ = rustix::io::write(borrow(number as Descriptor), &1u64.to_ne_bytes());
    }

    pub fn await_ring(&self) {
        if let Some(descriptor) = &self.0 {
            let _ = rustix::io::retry_on_intr(|| rustix::io::read(descriptor, &mut [0; 8]));
        }
    }

    /// Blocks until it rings, a probe has an answer or `deadline` passes. It may return early.
    pub fn wait(&self, probes: impl Iterator<Item = Probe>, deadline: i64) {
        const MUTE_WAIT: i64 = 10 * MILLISECOND;
        let nanos = time_until(deadline);
        let own = self.0.iter().map(|descriptor| Probe::new(descriptor.as_raw_fd(), Interest::READ));
        let probes = &mut probes.chain(own).collect::<SmallVec<[Probe; 4]>>();
        let short = nanos.unwrap_or(NEVER).min(MUTE_WAIT);
        if probe(probes, if self.0.is_some() { nanos } else { Some(short) }).is_err() {
            clock::pause(short);
        }
    }
}
