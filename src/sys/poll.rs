//! Learning from the kernel that descriptors are ready.

use super::clock::{self, MILLISECOND, NEVER, time_until};
use super::net::{Descriptor, OwnedDescriptor, borrow, number};
pub use super::os::poll::EdgeQueue;
use super::os::{self, bell};
use super::{Errno, Result};
use rustix::event::{PollFd, PollFlags};
use smallvec::SmallVec;

/// Whether a descriptor may be closed while an [`EdgeQueue`] has it. `polling` forbids that: on macOS it would refuse
/// the number's next user, and on Windows it would deadlock. On Linux only the kernel keeps the registration.
pub const MAY_CLOSE_WATCHED: bool = cfg!(target_os = "linux");

/// A set of directions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Interest(pub u8);

impl Interest {
    pub const NONE: Self = Self(0);
    pub const READ: Self = Self(1);
    pub const WRITE: Self = Self(2);
    pub const BOTH: Self = Self(3);

    pub(super) fn new(read: bool, write: bool) -> Self {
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
            flags => Ok(Interest::new(flags.intersects(PollFlags::IN), flags.intersects(PollFlags::OUT))),
        }
    }
}

/// Fills in the answers, and blocks for up to `nanos` until there is one. It may return early.
pub fn probe(probes: &mut [Probe], nanos: Option<i64>) -> Result {
    /// macOS and Windows count milliseconds in an `int`.
    const LONGEST: i64 = 1_000_000 * clock::SECOND;
    // SAFETY: `Probe` is a transparent wrapper.
    let probes = unsafe { &mut *(std::ptr::from_mut(probes) as *mut [PollFd<'static>]) };
    match os::poll::probe(probes, nanos.map(|nanos| nanos.min(LONGEST))) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Lets one OS thread end another's [`Bell::wait`].
pub struct Bell(Option<OwnedDescriptor>);

impl Bell {
    /// A process that has no descriptor left gets a mute bell, whose waits are short instead.
    pub fn new() -> Self {
        Self(bell::open().ok())
    }

    /// What [`Self::ring`] takes, unless it is mute. It is below 2³¹.
    pub fn number(&self) -> Option<u32> {
        self.0.as_ref().map(|descriptor| number(descriptor) as u32)
    }

    /// The bell's owner must [`Self::await_ring`] before it drops the bell.
    pub fn ring(number: u32) {
        bell::ring(number as Descriptor);
    }

    pub fn await_ring(&self) {
        self.0.iter().for_each(bell::await_ring);
    }

    /// Blocks until it rings, a probe has an answer or `deadline` passes. It may return early.
    pub fn wait(&self, probes: impl Iterator<Item = Probe>, deadline: i64) {
        const MUTE_WAIT: i64 = 10 * MILLISECOND;
        let nanos = time_until(deadline);
        let own = self.0.iter().map(|descriptor| Probe::new(number(descriptor), Interest::READ));
        let probes = &mut probes.chain(own).collect::<SmallVec<Probe, 4>>();
        let short = nanos.unwrap_or(NEVER).min(MUTE_WAIT);
        if probe(probes, if self.0.is_some() { nanos } else { Some(short) }).is_err() {
            clock::pause(short);
        }
    }
}
