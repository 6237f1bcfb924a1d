//! Waking an OS thread that is blocked in a poll.

use super::clock::{self, MILLISECOND, NEVER, time_until};
use super::net::{Descriptor, OwnedDescriptor, number};
use super::os::bell;
use super::poll::{Interest, Probe, probe};
use smallvec::SmallVec;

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
