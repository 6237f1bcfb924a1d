//! Socket readiness as a case of select.

use super::{Socket, descriptors};
use crate::driver::{Visit, sources};
use crate::sync::{self, Source};
use crate::sys::poll::Interest;
use crate::sys::{Errno, Result};
use crate::thread::{Outcome, WaitNode};
use crate::wait::{Caller, Limit, Timeout};
use std::cell::{Cell, RefCell};

pub enum Case<S> {
    Socket(Socket, Interest),
    Other(S),
}

/// What the socket cases of one select have in common.
#[derive(Default)]
struct Sockets {
    /// Those that a caller which blocks must poll for itself.
    visits: RefCell<Vec<Visit>>,
    /// What it tells the select when one of those answers.
    any_outcome: Cell<u32>,
    /// Enlisting cannot fail, so the socket's next attempt does.
    failure: Cell<Option<(u64, Errno)>>,
}

impl Sockets {
    fn enlist(&self, caller: &Caller, socket: Socket, interest: Interest, outcome: Outcome) -> Result<bool> {
        let (poller, mut visit) = (caller.poller()?, socket.visit(interest)?);
        let mut visits = self.visits.borrow_mut();
        visits.try_reserve(usize::from(poller.is_none()))?;
        if descriptors::readiness(&visit)?.is_some() || !visit.enlist(poller, caller.thread(), outcome)? {
            return Ok(false);
        }
        visits.extend(poller.is_none().then_some(visit));
        self.any_outcome.set(outcome.0);
        Ok(true)
    }

    fn park(&self, caller: &mut Caller, limit: Limit) -> Outcome {
        match &mut self.visits.take()[..] {
            [] => caller.park(limit),
            visits => caller.park_polling(visits, Outcome(self.any_outcome.get()), limit),
        }
    }
}

// SAFETY: a socket does not keep the node, and `S` makes the same promise.
unsafe impl<S: Source> Source for (Case<S>, &Sockets) {
    fn attempt(&self, caller: &Caller) -> Result<bool> {
        match (&self.0, self.1.failure.get()) {
            (Case::Socket(socket, _), Some((key, error))) if key == socket.0 => Err(error),
            (Case::Socket(socket, interest), _) => {
                Ok(descriptors::readiness(&socket.visit(*interest)?)?.is_some())
            }
            (Case::Other(other), _) => other.attempt(caller),
        }
    }

    fn enlist(&self, caller: &Caller, node: &'static WaitNode) -> bool {
        match self.0 {
            Case::Socket(socket, interest) => {
                let enlisted =
                    self.1.enlist(caller, socket, interest, Outcome::served(node.case.get(), false));
                enlisted.inspect_err(|&error| self.1.failure.set(Some((socket.0, error)))) == Ok(true)
            }
            Case::Other(ref other) => other.enlist(caller, node),
        }
    }

    unsafe fn withdraw(&self, caller: &Caller, node: &WaitNode) {
        match &self.0 {
            Case::Socket(socket, _) => {
                self.1.visits.take();
                sources::find(socket.0).iter().for_each(|source| source.withdraw(caller.thread()));
            }
            // SAFETY: the caller's promise.
            Case::Other(other) => unsafe { other.withdraw(caller, node) },
        }
    }

    fn conclude(&self, caller: &Caller, refused: bool) -> Result<bool> {
        match &self.0 {
            Case::Socket(..) => self.attempt(caller),
            Case::Other(other) => other.conclude(caller, refused),
        }
    }
}

/// [`sync::select`], with sockets among the cases.
pub fn select<S: Source>(
    count: usize,
    case: impl Fn(usize) -> Case<S>,
    timeout: Timeout,
) -> Result<(usize, Result)> {
    let sockets = Sockets::default();
    let park = |caller: &mut Caller, limit| sockets.park(caller, limit);
    sync::select(&mut Caller::current(), count, |index| (case(index), &sockets), park, timeout)
}
