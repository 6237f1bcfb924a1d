//! What each back end's `EdgeQueue` takes from `polling`: one OS thread's wait, and another's interrupt.
//!
//! An `EdgeQueue` has these methods:
//!
//! - `add` registers a descriptor under a key, and gives an edge if it is ready already. It fails with `EXIST` if the
//!   descriptor has been added before. `modify` widens the interest, and `remove` ends it.
//! - `arm` precedes each later wait, for an OS whose registrations give one edge only.
//! - `poll` reports what is ready, unless another OS thread is taking events. It may use up an interrupt.
//! - `wait` and `interrupt` are those below.

use super::poll::{Edge, Interest};
use super::{Result, clock::time_until};
use std::sync::{Mutex, PoisonError};
use std::{num::NonZeroUsize, time::Duration};

pub const BATCH: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub struct Queue<T> {
    pub poller: polling::Poller,
    /// Held by the one OS thread that is taking events. The second is the back end's own.
    pub buffers: Mutex<(polling::Events, T)>,
}

impl<T> Queue<T> {
    pub fn new(own_buffer: T) -> Result<Self> {
        let buffers = Mutex::new((polling::Events::with_capacity(BATCH), own_buffer));
        Ok(Self { poller: polling::Poller::new()?, buffers })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn poll(&self, report: impl FnMut(Edge)) {
        if let Ok(mut buffers) = self.buffers.try_lock() {
            self.take(&mut buffers.0, Some(Duration::ZERO), report);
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

    pub fn take(&self, events: &mut polling::Events, timeout: Option<Duration>, report: impl FnMut(Edge)) {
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

#[cfg(not(target_os = "linux"))]
pub fn event(key: u64, interest: Interest) -> polling::Event {
    polling::Event::new(key as usize, interest.meets(Interest::READ), interest.meets(Interest::WRITE))
}

/// Why `polling` has not added a descriptor.
#[cfg(not(target_os = "linux"))]
pub fn refusal(error: std::io::Error) -> super::Errno {
    if error.kind() == std::io::ErrorKind::AlreadyExists { super::Errno::EXIST } else { error.into() }
}
