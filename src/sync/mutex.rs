//! The mutex, plain and reentrant.
//!
//! A running thread may take a free mutex ahead of those that wait, which saves two switches. An unlock wakes one
//! waiter to try again, unless one is on its way already. A waiter that has lost [`MOST_LOSSES`] times is handed
//! the mutex instead, so none starves.
//!
//! A waiter in a hosted runtime may not run for a long time, and its host may be the next to want the mutex. So it
//! never holds up an *outsider*, a waiter that needs no host:
//!
//! - An unlock that wakes it also wakes the first outsider, and a new outsider does not count on its coming.
//! - Instead of being handed the mutex, it has it *reserved*. Its host can take that away at once, and any other
//!   outsider after [`LONGEST_RESERVATION`].

use crate::base::BiasedLock;
use crate::scheduler::{is_only_host_of, needs_a_host};
use crate::sys::{Errno, Result, clock::MILLISECOND};
use crate::thread::{self, Handle, Reason};
use crate::wait::{Caller, Line, Quick, Timeout, Wakes};

const MOST_LOSSES: usize = if cfg!(loom) { 1 } else { 4 };
/// Several frames of a game.
const LONGEST_RESERVATION: Timeout = Timeout(100 * MILLISECOND);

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
    /// A thread that needs a host has waited for it at some time.
    serves_hosted: bool,
    may_have_outsiders: bool,
    /// The owner needs a host, and has yet to learn that it is the owner.
    is_reserved: bool,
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
        let (mut losses, mut is_overdue) = (0, false);
        let is_outsider = !needs_a_host(caller.thread());
        loop {
            let limit = self.0.with(caller.token(), |state| {
                if state.owner == me {
                    state.is_reserved = false;
                    return if losses == 0 { Err(Errno::DEADLK) } else { Ok(None) };
                }
                state.waiter_on_its_way &= losses == 0;
                if state.take(me) || state.is_reserved && is_outsider && state.usurp(me, is_overdue) {
                    return Ok(None);
                }
                caller.thread().note_lock(&state.owner);
                let limit = if state.is_reserved && is_outsider {
                    caller.begin_short_wait(Reason::Mutex, timeout, LONGEST_RESERVATION)
                } else {
                    caller.begin_wait(Reason::Mutex, timeout)
                }?;
                state.serves_hosted |= !is_outsider;
                state.may_have_outsiders |= is_outsider;
                state.waiter_on_its_way &= !(is_outsider && state.serves_hosted);
                let node = caller.node(losses);
                if losses == 0 {
                    state.line.push(node)
                } else {
                    state.line.push_front(node)
                }
                Ok(Some(limit))
            })?;
            let Some(limit) = limit else { return Ok(()) };
            let woken = caller.park(limit).check();
            if let Err(error) = woken {
                // SAFETY: the node was enlisted here.
                unsafe {
                    caller.withdraw(&self.0, &caller.thread().node, |state| &mut state.line, |_, _| ())
                };
                if error != Errno::TIMEDOUT || limit.deadline == timeout.deadline() {
                    return Err(error);
                }
            }
            (losses, is_overdue) = (losses + 1, woken.is_err());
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
            let served = state.line.serve_one(wakes);
            match served {
                Some(node) if node.request.get() >= MOST_LOSSES => state.owner = node.waiter().identity(),
                _ => state.waiter_on_its_way = served.is_some(),
            }
            if state.serves_hosted && served.is_some_and(|node| needs_a_host(node.waiter())) {
                state.wake_outsiders(wakes);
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

    /// For an unlock that has served a thread which needs a host. Each outsider must learn of a reservation, since
    /// any of them may be the last to go on waiting.
    #[cold]
    fn wake_outsiders(&mut self, wakes: &mut Wakes) {
        self.is_reserved = self.owner != 0;
        while self.may_have_outsiders {
            self.may_have_outsiders = self.line.serve_one_of(|waiter| !needs_a_host(waiter), wakes);
            if !self.is_reserved {
                break;
            }
        }
    }

    /// Takes a reserved mutex, if the caller may.
    #[cold]
    fn usurp(&mut self, me: u64, is_overdue: bool) -> bool {
        let may = is_overdue || thread::find(Handle(self.owner)).is_ok_and(is_only_host_of);
        if may {
            (self.owner, self.is_reserved) = (me, false);
        }
        may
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
