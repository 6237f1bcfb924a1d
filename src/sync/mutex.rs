//! The mutex, plain and reentrant.
//!
//! A running thread may take a free mutex ahead of those that wait, which saves two switches. An unlock wakes one
//! waiter to try again, unless one is on its way already. A waiter that has lost [`MOST_LOSSES`] times is handed
//! the mutex instead, so none starves.

use crate::base::BiasedLock;
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::{Caller, Line, Quick, Timeout};

const MOST_LOSSES: usize = if cfg!(loom) { 1 } else { 4 };

#[derive(Default)]
pub struct Mutex(BiasedLock<State>);

#[derive(Default)]
struct State {
    /// A [`Thread::identity`](crate::thread::Thread::identity), or 0.
    owner: u64,
    line: Line,
    /// How often a reentrant one has been locked again.
    depth: u32,
    waiter_on_its_way: bool,
}

impl Mutex {
    #[inline(always)]
    pub fn lock(&self, caller: &mut Caller, timeout: Timeout) -> Result {
        caller.check_cancel_in(timeout)?;
        let me = caller.thread().identity();
        if self.0.with(
            caller.token(),
            #[inline(always)]
            |state| state.take(me),
        ) {
            caller.count_operation();
            return Ok(());
        }
        self.contend(caller, timeout)
    }

    #[inline(never)]
    fn contend(&self, caller: &mut Caller, timeout: Timeout) -> Result {
        let (me, timeout) = (caller.thread().identity(), timeout.fixed());
        let mut losses = 0;
        loop {
            let limit = self.0.with(caller.token(), |state| {
                if state.owner == me {
                    return if losses == 0 { Err(Errno::DEADLK) } else { Ok(None) };
                }
                state.waiter_on_its_way &= losses == 0;
                if state.take(me) {
                    return Ok(None);
                }
                caller.thread().note_lock(&state.owner);
                let limit = caller.begin_wait(Reason::Mutex, timeout)?;
                let node = caller.node(losses);
                if losses == 0 {
                    state.line.push(node)
                } else {
                    state.line.push_front(node)
                }
                Ok(Some(limit))
            })?;
            let Some(limit) = limit else { return Ok(()) };
            caller.park(limit).check().inspect_err(|_| {
                // SAFETY: the node was enlisted here.
                unsafe {
                    caller.withdraw(&self.0, &caller.thread().node, |state| &mut state.line, |_, _| ())
                };
            })?;
            losses += 1;
        }
    }

    #[inline(always)]
    pub fn unlock(&self, caller: &Caller) -> Result {
        let me = caller.thread().identity();
        let released = self.0.with(caller.token(), |state| state.release_quietly(me));
        if released { Ok(()) } else { self.unlock_and_wake(caller) }
    }

    #[inline(always)]
    pub fn lock_quickly(&self, quick: Quick) -> bool {
        let me = quick.caller().thread().identity();
        let taken = quick.enter(&self.0, |state| state.take(me)) == Some(true);
        if taken {
            quick.caller().count_operation();
        }
        taken
    }

    #[inline(always)]
    pub fn unlock_quickly(&self, quick: Quick) -> bool {
        let me = quick.caller().thread().identity();
        quick.enter(&self.0, |state| state.release_quietly(me)) == Some(true)
    }

    #[inline(never)]
    fn unlock_and_wake(&self, caller: &Caller) -> Result {
        caller.serve(&self.0, |state, wakes| {
            if state.owner != caller.thread().identity() {
                return Err(Errno::PERM);
            }
            state.owner = 0;
            match state.line.serve_one(wakes) {
                Some(node) if node.request.get() >= MOST_LOSSES => state.owner = node.waiter().identity(),
                served => state.waiter_on_its_way = served.is_some(),
            }
            Ok(())
        })
    }

    #[inline(always)]
    pub fn is_held_by(&self, caller: &Caller) -> bool {
        self.0.with(caller.token(), |state| state.owner) == caller.thread().identity()
    }

    pub fn lock_reentrant(&self, caller: &mut Caller, timeout: Timeout) -> Result {
        match self.lock(caller, timeout) {
            Err(Errno::DEADLK) => self
                .0
                .with(caller.token(), |state| state.depth.checked_add(1).map(|depth| state.depth = depth))
                .ok_or(Errno::OVERFLOW),
            result => result,
        }
    }

    pub fn unlock_reentrant(&self, caller: &Caller) -> Result {
        let me = caller.thread().identity();
        let leave = |state: &mut State| (state.owner == me && state.depth > 0).then(|| state.depth -= 1);
        self.0.with(caller.token(), leave).map_or_else(|| self.unlock(caller), Ok)
    }
}

impl State {
    #[inline(always)]
    fn take(&mut self, me: u64) -> bool {
        let free = self.owner == 0;
        if free {
            self.owner = me;
        }
        free
    }

    /// Fails if somebody would have to be woken.
    #[inline(always)]
    fn release_quietly(&mut self, me: u64) -> bool {
        let quietly = self.owner == me && (self.line.is_empty() || self.waiter_on_its_way);
        if quietly {
            self.owner = 0;
        }
        quietly
    }
}
