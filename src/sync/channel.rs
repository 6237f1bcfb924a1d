//! Channels: rendezvous, bounded and unbounded.
//!
//! Whoever finds a waiter on the other side finishes that waiter's operation too, so waiters are served in order
//! and none can be overtaken. Receivers wait only while the buffer is empty, and senders only while it is full.

use super::ring::{Ring, WORD, copy_item};
use crate::base::BiasedLock;
use crate::sys::{Errno, Result};
use crate::thread::{Reason, Thread, Transit, WaitNode};
use crate::wait::{Caller, Limit, Line, Quick, Status, Timeout, Wakes};

pub struct Channel {
    item_size: usize,
    state: BiasedLock<State>,
}

struct State {
    ring: Ring,
    /// By [`Side`].
    lines: [Line; 2],
    unbounded: bool,
    closed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Send,
    Receive,
}

impl Side {
    #[inline(always)]
    const fn of(is_send: bool) -> Self {
        if is_send { Self::Send } else { Self::Receive }
    }

    #[inline(always)]
    fn other(self) -> Self {
        Self::of(self == Self::Receive)
    }

    #[inline(always)]
    fn reason(self) -> Reason {
        if self == Self::Send { Reason::Send } else { Reason::Receive }
    }
}

/// How a try ended. Only the first two have changed anything.
enum Step {
    Done,
    /// Done, together with the operation of a thread that must now be woken.
    Served(&'static Thread),
    Blocked,
    Closed,
    /// The first waiter on the other side has timed out or been cancelled.
    Stale,
    /// The ring of an unbounded channel must grow first, or should shrink afterwards.
    Resize,
}

impl State {
    #[inline(always)]
    fn line(&mut self, side: Side) -> &mut Line {
        &mut self.lines[side as usize]
    }

    /// Tries to move one item. It calls nothing if `size`, the item size, is the constant [`WORD`].
    #[inline(always)]
    unsafe fn step(&mut self, side: Side, item: *mut u8, size: usize) -> Step {
        let Self { ring, lines, unbounded, closed } = self;
        let others = &mut lines[side.other() as usize];
        // SAFETY: the caller vouches for `item`, and a waiter's item is valid until it is woken.
        unsafe {
            // Nobody waits on a closed channel.
            if !others.is_empty() {
                let Some(other) = others.claim_front(false) else { return Step::Stale };
                let theirs = other.request.get() as *mut u8;
                match side {
                    Side::Send => copy_item(item, theirs, size),
                    Side::Receive if ring.len() == 0 => copy_item(theirs, item, size),
                    Side::Receive => {
                        ring.pop(item, size);
                        ring.push(theirs, size);
                    }
                }
                return Step::Served(other.waiter());
            }
            match side {
                Side::Send if *closed => return Step::Closed,
                Side::Send if ring.is_full() => return if *unbounded { Step::Resize } else { Step::Blocked },
                Side::Send => ring.push(item, size),
                Side::Receive => match ring.len() {
                    0 => return if *closed { Step::Closed } else { Step::Blocked },
                    1 if *unbounded && ring.is_large() => return Step::Resize,
                    _ => ring.pop(item, size),
                },
            }
        }
        Step::Done
    }

    /// Returns false if it would have to wait.
    #[inline(always)]
    unsafe fn attempt(&mut self, side: Side, item: *mut u8, size: usize, wakes: &mut Wakes) -> Result<bool> {
        loop {
            // SAFETY: the caller vouches for `item`.
            match unsafe { self.step(side, item, size) } {
                Step::Done => return Ok(true),
                Step::Served(thread) => {
                    wakes.add(thread);
                    return Ok(true);
                }
                Step::Blocked => return Ok(false),
                Step::Closed => return Err(Errno::PIPE),
                Step::Stale => self.line(side.other()).drop_front(wakes),
                Step::Resize if side == Side::Send => self.ring.grow(size)?,
                Step::Resize => {
                    // SAFETY: as above, and there is one item.
                    unsafe { self.ring.pop(item, size) };
                    self.ring.shrink();
                    return Ok(true);
                }
            }
        }
    }
}

impl Channel {
    /// `None` is an unbounded capacity.
    pub fn new(item_size: usize, capacity: Option<usize>) -> Result<Self> {
        let ring = Ring::new(item_size, capacity.unwrap_or(0))?;
        let state = State { ring, lines: Default::default(), unbounded: capacity.is_none(), closed: false };
        Ok(Self { item_size, state: BiasedLock::new(state) })
    }

    #[inline(always)]
    pub fn item_size(&self) -> usize {
        self.item_size
    }

    pub fn len(&self, caller: &Caller) -> usize {
        self.state.with(caller.token(), |state| state.ring.len())
    }

    /// Sends or receives for the current caller. Each side gets a copy of the code to itself.
    ///
    /// # Safety
    /// As for [`Self::exchange`].
    #[inline(always)]
    pub unsafe fn call<const SEND: bool>(&self, item: *mut u8, timeout: Timeout) -> Status {
        // SAFETY: the caller's promise.
        unsafe {
            match Quick::current() {
                Some(quick) if self.item_size == WORD => {
                    self.call_quickly::<SEND>(item, timeout, quick, WORD)
                }
                Some(quick) => self.call_with_any_size::<SEND>(item, timeout, quick),
                None => self.call_slowly::<SEND>(item, timeout),
            }
        }
    }

    #[inline(never)]
    unsafe fn call_with_any_size<const SEND: bool>(
        &self,
        item: *mut u8,
        timeout: Timeout,
        quick: Quick,
    ) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.call_quickly::<SEND>(item, timeout, quick, self.item_size) }
    }

    #[inline(always)]
    unsafe fn call_quickly<const SEND: bool>(
        &self,
        item: *mut u8,
        timeout: Timeout,
        quick: Quick,
        size: usize,
    ) -> Status {
        let (side, caller) = (Side::of(SEND), quick.caller());
        let step = quick.enter(
            &self.state,
            #[inline(always)]
            // SAFETY: the caller's promise.
            |state| match unsafe { state.step(side, item, size) } {
                Step::Blocked if timeout != Timeout::FOREVER => None,
                Step::Blocked => caller
                    .enlist(state.line(side), side.reason(), item as usize, Timeout::FOREVER)
                    .ok()
                    .map(|_| Step::Blocked),
                step => Some(step),
            },
        );
        match step.flatten() {
            Some(Step::Done) => {
                caller.count_operation();
                Ok(()).into()
            }
            Some(Step::Served(thread)) => {
                caller.count_operation();
                quick.wake(thread)
            }
            Some(Step::Blocked) => self.wait_for_ever::<SEND>(quick),
            // SAFETY: the caller's promise.
            _ => unsafe { self.call_slowly::<SEND>(item, timeout) },
        }
    }

    #[inline(never)]
    fn wait_for_ever<const SEND: bool>(&self, quick: Quick) -> Status {
        let caller = quick.caller();
        let limit = caller.limit(Timeout::FOREVER);
        // SAFETY: its one caller has enlisted the node.
        unsafe { self.wait(caller, Side::of(SEND), limit) }.into()
    }

    #[inline(never)]
    unsafe fn call_slowly<const SEND: bool>(&self, item: *mut u8, timeout: Timeout) -> Status {
        // SAFETY: the caller's promise.
        unsafe { self.exchange(Caller::current(), Side::of(SEND), item, timeout) }.into()
    }

    /// # Safety
    /// `item` is valid for the channel's item size: readable for a send, and writable for a receive.
    #[inline(always)]
    pub unsafe fn exchange(&self, caller: Caller, side: Side, item: *mut u8, timeout: Timeout) -> Result {
        if caller.thread().is_cancelled_or_compact() {
            // SAFETY: the caller's promise.
            return unsafe { self.exchange_with_care(caller, side, item, timeout) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.meet(caller, side, item, timeout) }
    }

    /// The other side must not reach into the stack of a compact thread that is parked.
    #[cold]
    #[inline(never)]
    unsafe fn exchange_with_care(
        &self,
        caller: Caller,
        side: Side,
        item: *mut u8,
        timeout: Timeout,
    ) -> Result {
        caller.check_cancel()?;
        // SAFETY: the caller's promise, and the room holds an item.
        unsafe {
            if !caller.thread().would_lose(item) {
                return self.meet(caller, side, item, timeout);
            }
            caller.count_operation();
            if self.attempt(&caller, side, item)? {
                return Ok(());
            }
            // The channel may be freed once it has served the caller.
            let size = self.item_size;
            let mut room = Transit::new(caller.thread(), size)?;
            if side == Side::Send {
                copy_item(item, room.start(), size);
            }
            self.meet(caller, side, room.start(), timeout)?;
            if side == Side::Receive {
                copy_item(room.start(), item, size);
            }
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn meet(&self, mut caller: Caller, side: Side, item: *mut u8, timeout: Timeout) -> Result {
        if !timeout.is_zero() {
            caller.yield_if_tangled();
        }
        caller.count_operation();
        // SAFETY: the caller's promise.
        let limit = caller.serve(
            &self.state,
            #[inline(always)]
            |state, wakes| unsafe {
                if state.attempt(side, item, self.item_size, wakes)? {
                    return Ok(None);
                }
                caller.enlist(state.line(side), side.reason(), item as usize, timeout).map(Some)
            },
        )?;
        let Some(limit) = limit else { return Ok(()) };
        // SAFETY: the node was enlisted here.
        unsafe { self.wait(caller, side, limit) }
    }

    /// # Safety
    /// The caller has enlisted its own node on this side.
    #[inline(always)]
    unsafe fn wait(&self, mut caller: Caller, side: Side, limit: Limit) -> Result {
        match caller.park(limit).check() {
            Ok(outcome) if outcome.is_refusal() => Err(Errno::PIPE),
            Ok(_) => Ok(()),
            Err(error) => {
                // SAFETY: the caller's promise.
                unsafe { self.withdraw(&caller, side, &caller.thread().node) };
                Err(error)
            }
        }
    }

    /// Returns false if it would have to wait.
    ///
    /// # Safety
    /// As for [`Self::exchange`].
    #[inline]
    pub(super) unsafe fn attempt(&self, caller: &Caller, side: Side, item: *mut u8) -> Result<bool> {
        // SAFETY: the caller's promise.
        caller.serve(
            &self.state,
            #[inline(always)]
            |state, wakes| unsafe { state.attempt(side, item, self.item_size, wakes) },
        )
    }

    /// Adds the node of a caller that is armed, unless an attempt might succeed now.
    pub(super) fn enlist(&self, caller: &Caller, side: Side, node: &'static WaitNode) -> bool {
        self.state.with(caller.token(), |state| {
            let buffer_serves = match side {
                Side::Send => state.unbounded || !state.ring.is_full(),
                Side::Receive => state.ring.len() > 0,
            };
            let must_wait =
                !(buffer_serves || state.closed || state.line(side.other()).has_others_than(caller.thread()));
            if must_wait {
                state.line(side).push(node);
            }
            must_wait
        })
    }

    /// # Safety
    /// The caller enlisted `node` on this side, and it was not served.
    #[inline(never)]
    pub(super) unsafe fn withdraw(&self, caller: &Caller, side: Side, node: &WaitNode) {
        // SAFETY: the caller's promise.
        unsafe { caller.withdraw(&self.state, node, |state| state.line(side), |_, _| ()) };
    }

    pub fn close(&self, caller: &Caller) -> Result {
        caller.serve(&self.state, |state, wakes| {
            state.lines.iter_mut().for_each(|line| line.serve_all(true, wakes));
            if std::mem::replace(&mut state.closed, true) { Err(Errno::PIPE) } else { Ok(()) }
        })
    }
}
