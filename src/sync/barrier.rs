//! A meeting point for a fixed number of threads, which can be used again and again.

use crate::base::BiasedLock;
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::{Caller, Line, Timeout};

#[derive(Default)]
pub struct Barrier(BiasedLock<State>);

#[derive(Default)]
struct State {
    line: Line,
    waiting: u32,
    parties: u32,
}

impl Barrier {
    /// Returns true in the thread that came last.
    pub fn wait(&self, caller: &mut Caller, parties: u32, timeout: Timeout) -> Result<bool> {
        caller.check_cancel()?;
        let limit = caller.serve(&self.0, |state, wakes| {
            if parties == 0 || state.waiting > 0 && state.parties != parties {
                return Err(Errno::INVAL);
            }
            if state.waiting + 1 == parties {
                state.waiting = 0;
                state.line.serve_all(false, wakes);
                return Ok(None);
            }
            let limit = caller.enlist(&mut state.line, Reason::Barrier, 0, timeout)?;
            (state.waiting, state.parties) = (state.waiting + 1, parties);
            Ok(Some(limit))
        })?;
        let Some(limit) = limit else { return Ok(true) };
        if let Err(error) = caller.park(limit).check() {
            let node = &caller.thread().node;
            // SAFETY: the node was enlisted here. If it is gone, the last to come has counted it.
            if unsafe {
                caller.withdraw(&self.0, node, |state| &mut state.line, |state, _| state.waiting -= 1)
            } {
                return Err(error);
            }
        }
        Ok(false)
    }
}
