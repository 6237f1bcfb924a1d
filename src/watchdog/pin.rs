//! What is known of one pin.

use super::watch::Kind;
use crate::inspect::{Frames, Label, Name, with_name};
use crate::scheduler::Carrier;
use crate::sys::clock::MILLISECOND;
use crate::sys::os_thread::OsThread;
use crate::sys::unwind::StackCopy;
use crate::thread::Handle;
use std::fmt::{self, Display, Formatter};
use std::sync::{Arc, atomic::AtomicI64};

/// How long a pin has lasted. The watchdog keeps it up to date, and drops its share when the pin ends.
pub type Meter = Arc<AtomicI64>;

pub struct Pin {
    pub kind: Kind,
    pub carrier: usize,
    /// `None` for a job.
    pub thread: Option<Handle>,
    pub name: Vec<u8>,
    pub duration: i64,
    pub system_call: Option<&'static str>,
    pub(super) stack: Option<StackCopy>,
    /// The thread's function, which has to stand for the place when there is no stack.
    pub(super) entry: Option<usize>,
    pub(super) meter: Meter,
    /// For a job, its carrier's OS thread and count of switches.
    pub(super) job: Option<(OsThread, u64)>,
    /// A job's stack, as its host tells it.
    pub(super) host_frames: Option<Frames>,
}

impl Pin {
    /// The caller must check afterwards that the carrier has not switched.
    pub(super) fn on(carrier: &Carrier, kind: Kind, duration: i64) -> Self {
        let thread = carrier.thread();
        let handle = thread.map(|thread| thread.handle());
        let os_thread = carrier.os_thread().filter(|_| kind != Kind::Busy);
        let call = os_thread.and_then(|os_thread| os_thread.while_blocked(StackCopy::frozen));
        let (system_call, stack) = call.unzip();
        Self {
            kind,
            carrier: carrier.index(),
            thread: handle,
            name: handle.and_then(|handle| with_name(handle, <[u8]>::to_vec).ok()).unwrap_or_default(),
            duration,
            system_call: system_call.flatten(),
            stack,
            entry: thread.and_then(|thread| thread.entry_address()),
            meter: Arc::new(AtomicI64::new(duration)),
            job: carrier
                .os_thread()
                .filter(|_| thread.is_none())
                .map(|os_thread| (os_thread, carrier.switches())),
            host_frames: None,
        }
    }

    pub(super) fn culprit(&self) -> String {
        match self.thread {
            Some(handle) => Label(handle, &self.name).to_string(),
            None if self.name.is_empty() => "a task".into(),
            None => format!("task {}", Name(&self.name)),
        }
    }
}

/// `blocked in the OS, in read`.
pub(super) struct Cause(pub Kind, pub Option<&'static str>);

impl Display for Cause {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self(Kind::Blocked, Some(call)) => write!(out, "blocked in the OS, in {call}"),
            Self(Kind::Blocked, None) => out.write_str("blocked in the OS"),
            Self(Kind::Waiting, _) => out.write_str("waiting inside a pin region"),
            Self(Kind::Busy, _) => out.write_str("computing without yielding"),
        }
    }
}

impl Display for Pin {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (millis, cause) = (self.duration / MILLISECOND, Cause(self.kind, self.system_call));
        write!(out, "carrier {} pinned for {millis} ms by {}: {cause}", self.carrier, self.culprit())
    }
}
