//! Channels: rendezvous, bounded and unbounded.
//!
//! Whoever finds a waiter on the other side finishes that waiter's operation too, so waiters are served in order
//! and none can be overtaken. Receivers wait only while the buffer is empty, and senders only while it is full.

use super::ring::{Ring, copy_item};
use crate::base::BiasedLock;
use crate::sys::{Errno, Result};
use crate::thread::{Reason, Transit, WaitNode};
use crate::wait::{Caller, Line, Timeout, Wakes};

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

impl State {
    #[inline(always)]
    fn line(&mut self, side: Side) -> &mut Line {
        &mut self.lines[side as usize]
    }

    /// Moves an item if that takes nobody else. Returns false if it does, or if it cannot be done now.
    #[inline(always)]
    unsafe fn move_alone(&mut self, side: Side, item: *mut u8) -> bool {
        let is_simple = match side {
            Side::Send => !self.ring.is_full() && self.line(Side::Receive).is_empty() && !self.closed,
            // The last item of an unbounded channel is left to `receive`, which may shrink the ring.
            Side::Receive => {
                self.ring.len() > usize::from(self.unbounded) && self.line(Side::Send).is_empty()
            }
        };
        if is_simple {
            // SAFETY: the caller vouches for `item`.
            unsafe { if side == Side::Send { self.ring.push(item) } else { self.ring.pop(item) } }
        }
        is_simple
    }

    /// Returns false if it would have to wait.
    #[inline(always)]
    unsafe fn attempt(&mut self, side: Side, item: *mut u8, wakes: &mut Wakes) -> Result<bool> {
        // SAFETY: the caller vouches for `item`.
        unsafe { if side == Side::Send { self.send(item, wakes) } else { self.receive(item, wakes) } }
    }

    #[inline(always)]
    unsafe fn send(&mut self, item: *const u8, wakes: &mut Wakes) -> Result<bool> {
        if self.closed {
            return Err(Errno::PIPE);
        }
        if let Some(receiver) = self.line(Side::Receive).serve_one(wakes) {
            // SAFETY: the receiver's buffer is valid until it is woken.
            unsafe { copy_item(item, receiver.request.get() as *mut u8, self.ring.item_size()) };
            return Ok(true);
        }
        if self.ring.is_full() {
            if !self.unbounded {
                return Ok(false);
            }
            self.ring.grow()?;
        }
        // SAFETY: there is room.
        unsafe { self.ring.push(item) };
        Ok(true)
    }

    #[inline(always)]
    unsafe fn receive(&mut self, item: *mut u8, wakes: &mut Wakes) -> Result<bool> {
        let offered = self.line(Side::Send).serve_one(wakes).map(|sender| sender.request.get() as *const u8);
        // SAFETY: a sender's item is valid until it is woken, and the pop makes room for it.
        unsafe {
            match (self.ring.len(), offered) {
                (0, None) => return if self.closed { Err(Errno::PIPE) } else { Ok(false) },
                (0, Some(offered)) => copy_item(offered, item, self.ring.item_size()),
                (_, None) => self.ring.pop(item),
                (_, Some(offered)) => {
                    self.ring.pop(item);
                    self.ring.push(offered);
                }
            }
        }
        if self.unbounded {
            self.ring.shrink();
        }
        Ok(true)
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

    /// # Safety
    /// `item` is valid for the channel's item size: readable for a send, and writable for a receive.
    #[inline(always)]
    pub unsafe fn exchange(&self, caller: Caller, side: Side, item: *mut u8, timeout: Timeout) -> Result {
        if caller.thread().is_cancelled_or_compact() {
            // SAFETY: the caller's promise.
            return unsafe { self.exchange_with_care(caller, side, item, timeout) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.exchange_in_place(caller, side, item, timeout) }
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
                return self.exchange_in_place(caller, side, item, timeout);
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
            self.exchange_in_place(caller, side, room.start(), timeout)?;
            if side == Side::Receive {
                copy_item(room.start(), item, size);
            }
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn exchange_in_place(
        &self,
        caller: Caller,
        side: Side,
        item: *mut u8,
        timeout: Timeout,
    ) -> Result {
        caller.count_operation();
        // SAFETY: the caller's promise.
        let alone = |state: &mut State| unsafe { state.move_alone(side, item) };
        if self.state.with_bias(caller.token(), alone) == Some(true) {
            return Ok(());
        }
        // SAFETY: the caller's promise. Each side gets a copy of the code to itself.
        unsafe {
            match side {
                Side::Send => self.meet::<true>(caller, item, timeout),
                Side::Receive => self.meet::<false>(caller, item, timeout),
            }
        }
    }

    #[inline(never)]
    unsafe fn meet<const SEND: bool>(&self, mut caller: Caller, item: *mut u8, timeout: Timeout) -> Result {
        let (side, caller) = (if SEND { Side::Send } else { Side::Receive }, &mut caller);
        // SAFETY: the caller's promise.
        let limit = caller.serve(
            &self.state,
            #[inline(always)]
            |state, wakes| unsafe {
                if state.attempt(side, item, wakes)? {
                    return Ok(None);
                }
                let reason = if side == Side::Send { Reason::Send } else { Reason::Receive };
                caller.enlist(state.line(side), reason, item as usize, timeout).map(Some)
            },
        )?;
        let Some(limit) = limit else { return Ok(()) };
        // SAFETY: the node was enlisted here.
        let outcome = caller
            .park(limit)
            .check()
            .inspect_err(|_| unsafe { self.withdraw(caller, side, &caller.thread().node) })?;
        if outcome.is_refusal() { Err(Errno::PIPE) } else { Ok(()) }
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
            |state, wakes| unsafe { state.attempt(side, item, wakes) },
        )
    }

    /// Adds the node of a caller that is armed, unless an attempt might succeed now.
    pub(super) fn enlist(&self, caller: &Caller, side: Side, node: &'static WaitNode) -> bool {
        self.state.with(caller.token(), |state| {
            let (buffer_serves, other) = match side {
                Side::Send => (state.unbounded || !state.ring.is_full(), Side::Receive),
                Side::Receive => (state.ring.len() > 0, Side::Send),
            };
            let must_wait =
                !(buffer_serves || state.closed || state.line(other).has_others_than(caller.thread()));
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
