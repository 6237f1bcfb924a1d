//! Learning from the kernel that descriptors are ready.

use super::net::{Descriptor, borrow};
pub use super::os::poll::EdgeQueue;
use super::{Errno, Result, clock, os};
use rustix::event::{PollFd, PollFlags};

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
