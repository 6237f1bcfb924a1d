//! Waiting for a hosted runtime's next frame.

use super::{Caller, Line, Timeout};
use crate::base::BiasedLock;
use crate::sys::{Errno, Result};
use crate::thread::Reason;

/// Waiters are woken this many at a time, so that a crowd of them cannot use up a frame's budget in one go.
const BATCH: usize = 32;

#[derive(Default)]
pub struct Frames(BiasedLock<State>);

#[derive(Default)]
struct State {
    number: usize,
    /// Each node's request is the frame in which it began to wait.
    line: Line,
}

impl State {
    fn has_due(&self) -> bool {
        self.line.front().is_some_and(|node| node.request.get() != self.number)
    }
}

impl Frames {
    pub fn await_next(&self, caller: &mut Caller) -> Result {
        caller.check_cancel()?;
        if caller.blocks() {
            return Err(Errno::DEADLK);
        }
        let limit = self.0.with(caller.token(), |state| {
            caller.enlist(&mut state.line, Reason::Frame, state.number, Timeout::FOREVER)
        })?;
        caller.park(limit).check().map(drop).inspect_err(|_| {
            // SAFETY: the node was enlisted here.
            unsafe { caller.withdraw(&self.0, &caller.thread().node, |state| &mut state.line, |_, _| ()) };
        })
    }

    pub fn begin(&self, host: &Caller) {
        self.0.with(host.token(), |state| state.number += 1);
    }

    /// Wakes some who have waited since an earlier frame, and says whether more of them may be left.
    pub fn release_some(&self, host: &Caller) -> bool {
        let release = || {
            host.serve(&self.0, |state, wakes| state.has_due().then(|| state.line.serve_front(false, wakes)))
        };
        std::iter::from_fn(release).take(BATCH).count() == BATCH
    }

    pub fn has_waiters(&self, host: &Caller) -> bool {
        self.0.with(host.token(), |state| !state.line.is_empty())
    }
}
