//! A line of waiters that are let through strictly in order, by a rule.

use crate::base::BiasedLock;
use crate::sys::Result;
use crate::thread::{Reason, Thread, WaitNode};
use crate::wait::{Caller, Line, Timeout, Wakes};

/// A primitive's state, for which all zero bytes are valid.
pub trait Rule: Default {
    const REASON: Reason;

    fn allows(&self, request: usize) -> bool;

    /// Takes what an allowed request asks for.
    fn grant(&mut self, _request: usize, _thread: &Thread) {}

    /// Where it keeps the identity of the thread that holds it, if it is a lock.
    fn owner(&self) -> Option<&u64> {
        None
    }

    /// Refuses a request that would have to wait for ever.
    fn check(&self, _thread: &Thread) -> Result {
        Ok(())
    }
}

#[derive(Default)]
pub struct Gate<R>(BiasedLock<State<R>>);

#[derive(Default)]
struct State<R> {
    rule: R,
    line: Line,
}

impl<R: Rule> State<R> {
    #[inline(always)]
    fn admit(&mut self, wakes: &mut Wakes) {
        while self.line.front().is_some_and(|node| self.rule.allows(node.request.get())) {
            if let Some(node) = self.line.serve_front(false, wakes) {
                self.rule.grant(node.request.get(), node.waiter());
            }
        }
    }
}

impl<R: Rule> Gate<R> {
    /// Waits for the caller's turn, and for the rule to grant `request`.
    #[inline(always)]
    pub fn pass(&self, caller: &mut Caller, request: usize, timeout: Timeout) -> Result {
        caller.check_cancel()?;
        let limit = self.0.with(
            caller.token(),
            #[inline(always)]
            |state| {
                if state.line.is_empty() && state.rule.allows(request) {
                    state.rule.grant(request, caller.thread());
                    return Ok(None);
                }
                state.rule.check(caller.thread())?;
                state.rule.owner().inspect(|owner| caller.thread().note_lock(owner));
                caller.enlist(&mut state.line, R::REASON, request, timeout).map(Some)
            },
        )?;
        let Some(limit) = limit else {
            caller.count_operation();
            return Ok(());
        };
        // SAFETY: the node was enlisted here.
        caller
            .park(limit)
            .check()
            .map(drop)
            .inspect_err(|_| unsafe { self.withdraw(caller, &caller.thread().node) })
    }

    /// Changes the state, and lets through whoever that allows.
    #[inline(always)]
    pub fn update<T>(&self, caller: &Caller, change: impl FnOnce(&mut R) -> T) -> T {
        caller.serve(
            &self.0,
            #[inline(always)]
            |state, wakes| {
                let result = change(&mut state.rule);
                state.admit(wakes);
                result
            },
        )
    }

    /// Adds the node of a caller that is armed, unless the rule allows its request already.
    pub fn enlist(&self, caller: &Caller, node: &'static WaitNode) -> bool {
        self.0.with(caller.token(), |state| {
            let must_wait = !state.rule.allows(node.request.get());
            if must_wait {
                state.line.push(node);
            }
            must_wait
        })
    }

    /// # Safety
    /// The caller enlisted `node` here, and it was not served.
    #[cold]
    pub unsafe fn withdraw(&self, caller: &Caller, node: &WaitNode) {
        // SAFETY: the caller's promise. The request may have been holding up smaller ones behind it.
        unsafe { caller.withdraw(&self.0, node, |state| &mut state.line, State::admit) };
    }
}
