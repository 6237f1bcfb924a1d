//! A descriptor that threads can wait on.
//!
//! A thread makes each system call on the descriptor during a [`Visit`]. A visit never spans a park, and closing
//! waits for visits to end, so no call reaches the next descriptor of the same number.
//!
//! Pollers report *edges*, each once, and the source counts them. A visit notes the count before its system call,
//! and enlists only if the count still stands. So an edge that follows the call either stops the thread from
//! parking, or finds it enlisted.
//!
//! A source is *drained* from a read that left nothing behind until the next edge, and a reader then parks without
//! asking the kernel. A TCP read that does not fill its buffer is such a read, unless an edge was not
//! [plain](Edge::plain): the end of the stream may then wait behind the bytes, with no edge of its own.
//!
//! A waiter registers the descriptor with its own runtime's poller, and so depends on no other runtime.

use super::poller::{Poller, Watch};
use crate::sys::atomic::{Mutex, spin_until};
use crate::sys::net::Descriptor;
use crate::sys::poll::{Edge, Interest, MAY_CLOSE_WATCHED};
use crate::sys::{Errno, Result};
use crate::thread::{Batch, Outcome, Thread};
use std::{mem, ptr, sync::Arc};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// A TCP socket on which a short read means that no byte is left.
    Tcp,
    #[default]
    OtherSocket,
    /// The program's own descriptor, for the length of one wait.
    Lent,
    /// Whichever of the program's descriptors has this number. It is never closed.
    Kept,
}

/// It is never freed, so a stale key is safe to try.
#[repr(align(64))]
pub struct Source(Mutex<State>);

#[derive(Default)]
struct State {
    /// 0 while it is closed.
    key: u64,
    descriptor: Descriptor,
    visits: u32,
    edges: u32,
    kind: Kind,
    drained: bool,
    may_hide_more: bool,
    /// It has been written to since it was last read, and since its last edge for readers.
    awaits_reply: bool,
    waiters: Vec<Waiter>,
    watches: Vec<Watch>,
}

struct Waiter {
    thread: &'static Thread,
    outcome: Outcome,
    interest: Interest,
}

impl State {
    fn claim(&mut self, ready: Interest, claimed: &mut Batch) {
        self.waiters.retain(|waiter| {
            let concerned = waiter.interest.meets(ready);
            if concerned && waiter.thread.claim(waiter.outcome) {
                claimed.push(waiter.thread);
            }
            !concerned
        });
        self.drop_idle_copies();
    }

    /// A copy would keep the program's descriptor open after the program has closed it.
    fn drop_idle_copies(&mut self) {
        if !MAY_CLOSE_WATCHED && self.kind == Kind::Kept && self.waiters.is_empty() {
            self.watches.clear();
        }
    }

    fn watch(&mut self, poller: &Arc<Poller>, interest: Interest) -> Result {
        match self.kind {
            Kind::Kept if MAY_CLOSE_WATCHED => return poller.keep(self.descriptor, self.key),
            // The number may stand for another file by now.
            Kind::Kept => self.watches.retain(|watch| !watch.is_with(poller)),
            _ => {}
        }
        if let Some(watch) = self.watches.iter_mut().find(|watch| watch.is_with(poller)) {
            return watch.widen(poller, interest);
        }
        if self.waiters.is_empty() {
            self.watches.clear();
        }
        self.watches.try_reserve_exact(1)?;
        let (interest, needs_copy) = match self.kind {
            // A socket that is written is nearly always read as well, and this saves a second call.
            Kind::Tcp | Kind::OtherSocket => (interest.with(Interest::READ), false),
            Kind::Lent | Kind::Kept => (
                self.waiters.iter().fold(interest, |all, waiter| all.with(waiter.interest)),
                !MAY_CLOSE_WATCHED,
            ),
        };
        self.watches.push(Watch::new(poller, self.descriptor, self.key, interest, needs_copy)?);
        Ok(())
    }
}

impl Source {
    pub fn new() -> Self {
        Self(Mutex::new(State::default()))
    }

    /// It is closed, and `key` has never been used.
    pub fn open(&self, key: u64, descriptor: Descriptor, kind: Kind) {
        let mut state = self.0.lock();
        (state.key, state.descriptor, state.kind) = (key, descriptor, kind);
        (state.drained, state.may_hide_more, state.awaits_reply) = (false, false, false);
    }

    /// `key` is not 0.
    #[inline]
    pub fn visit(&'static self, key: u64, interest: Interest) -> Result<Visit> {
        let mut state = self.0.lock();
        if state.key != key {
            return Err(Errno::BADF);
        }
        state.visits += 1;
        let State { descriptor, edges, kind, drained, awaits_reply, .. } = *state;
        state.awaits_reply = interest == Interest::WRITE;
        let (source, finding) = (self, Finding::Nothing);
        Ok(Visit {
            source,
            key,
            descriptor,
            interest,
            kind,
            edges,
            drained,
            awaits_reply,
            finding,
            active: true,
        })
    }

    /// How many edges it has had, unless finding out would take a wait.
    pub fn edges(&self) -> Option<u32> {
        self.0.try_lock().map(|state| state.edges)
    }

    /// Claims the threads that the edge concerns. The caller must wake them.
    #[inline]
    pub fn deliver(&self, edge: Edge, claimed: &mut Batch) {
        let mut state = self.0.lock();
        if state.key == edge.key {
            state.edges = state.edges.wrapping_add(1);
            state.drained &= !edge.ready.meets(Interest::READ);
            state.awaits_reply &= !edge.ready.meets(Interest::READ);
            state.may_hide_more |= !edge.plain;
            state.claim(edge.ready, claimed);
        }
    }

    /// For a thread whose wait something else may have ended.
    pub fn withdraw(&self, thread: &Thread) {
        let mut state = self.0.lock();
        state.waiters.retain(|waiter| !ptr::eq(waiter.thread, thread));
        state.drop_idle_copies();
    }

    /// Makes `key` stale, has `wake` wake the waiters, and returns the descriptor once nobody uses it.
    pub fn close(&self, key: u64, wake: impl FnOnce(Batch)) -> Result<Descriptor> {
        let mut claimed = Batch::new();
        let mut state = self.0.lock();
        if state.key != key {
            return Err(Errno::BADF);
        }
        state.key = 0;
        state.claim(Interest::BOTH, &mut claimed);
        state.watches.clear();
        let (descriptor, is_visited) = (state.descriptor, state.visits > 0);
        drop(state);
        wake(claimed);
        if is_visited {
            spin_until(|| self.0.lock().visits == 0);
        }
        Ok(descriptor)
    }
}

/// What a read has shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    Nothing,
    /// It returned some bytes, but fewer than were asked for.
    Short,
    /// It would have blocked.
    Empty,
}

/// The right to use a source's descriptor.
pub struct Visit {
    pub source: &'static Source,
    pub descriptor: Descriptor,
    pub interest: Interest,
    pub kind: Kind,
    /// A read would block, as far as the pollers have told.
    pub drained: bool,
    /// A read would probably block, since the peer has only just been written to.
    pub awaits_reply: bool,
    pub finding: Finding,
    key: u64,
    edges: u32,
    active: bool,
}

impl Visit {
    /// As if it had begun when the source had had that many [edges](Source::edges).
    pub fn since(mut self, edges: u32) -> Self {
        self.edges = edges;
        self
    }

    /// Adds the source to those of an armed thread. Returns false instead if it has had an edge, or been closed,
    /// since the visit began.
    ///
    /// With a poller, success ends the visit. Without one the thread must poll the descriptor itself.
    #[inline]
    pub fn enlist(
        &mut self,
        poller: Option<&Arc<Poller>>,
        thread: &'static Thread,
        outcome: Outcome,
    ) -> Result<bool> {
        let mut state = self.source.0.lock();
        if state.key != self.key || state.edges != self.edges {
            return Ok(false);
        }
        state.waiters.try_reserve(1)?;
        if let Some(poller) = poller {
            state.watch(poller, self.interest)?;
            self.end_in(&mut state);
        }
        state.waiters.push(Waiter { thread, outcome, interest: self.interest });
        Ok(true)
    }

    #[inline]
    pub fn end(&mut self) {
        if self.active {
            self.end_in(&mut self.source.0.lock());
        }
    }

    #[inline]
    fn end_in(&mut self, state: &mut State) {
        state.visits -= u32::from(mem::take(&mut self.active));
        match self.finding {
            _ if state.edges != self.edges => {}
            Finding::Nothing => {}
            Finding::Short => state.drained = self.kind == Kind::Tcp && !state.may_hide_more,
            Finding::Empty => (state.drained, state.may_hide_more) = (true, false),
        }
    }
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        self.end();
    }
}
