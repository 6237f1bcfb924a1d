//! Waiting for the first of several operations.
//!
//! It never holds two sources' locks. It first tries the cases in a random order. Then it arms itself and enlists
//! with each source in turn. If one has become ready meanwhile, it claims its own wait and starts over.

use super::channel::Side;
use super::{Channel, Future};
use crate::sys::{Errno, Result};
use crate::thread::{Outcome, Reason, WaitNode, flag};
use crate::wait::{Caller, Limit, Timeout};
use smallvec::SmallVec;
use std::ptr;

pub const MOST_CASES: usize = 1 << 16;
/// Up to this many cases need no allocation.
const USUAL_CASES: usize = 8;

/// One operation that a select can wait for.
///
/// # Safety
/// A node that [`Self::enlist`] took is not touched once it has been served or withdrawn.
pub unsafe trait Source {
    /// Does the operation, or returns false if it would have to wait.
    fn attempt(&self, caller: &Caller) -> Result<bool>;

    /// Puts `node` in the source's line, unless an attempt might succeed now. The caller is armed.
    fn enlist(&self, caller: &Caller, node: &'static WaitNode) -> bool;

    /// # Safety
    /// The caller enlisted `node` here, and it was not served.
    unsafe fn withdraw(&self, caller: &Caller, node: &WaitNode);

    /// What it means that the node was served, in the terms of [`Self::attempt`].
    fn conclude(&self, _caller: &Caller, refused: bool) -> Result<bool> {
        if refused { Err(Errno::PIPE) } else { Ok(true) }
    }
}

/// The sources of this layer.
#[derive(Clone, Copy)]
pub enum Case<'a> {
    /// The item must be valid as for [`Channel::exchange`], so only unsafe code may make this.
    Channel(&'a Channel, Side, *mut u8),
    Future(&'a Future),
    Never,
}

// SAFETY: channels and gates keep nodes in a `Line`.
unsafe impl Source for Case<'_> {
    #[inline(always)]
    fn attempt(&self, caller: &Caller) -> Result<bool> {
        match *self {
            // SAFETY: whoever made the case vouched for the item.
            Self::Channel(channel, side, item) => unsafe { channel.attempt(caller, side, item) },
            Self::Future(future) => future.peek(caller).transpose().map(|value| value.is_some()),
            Self::Never => Ok(false),
        }
    }

    fn enlist(&self, caller: &Caller, node: &'static WaitNode) -> bool {
        match *self {
            Self::Channel(channel, side, item) => {
                node.request.set(item as usize);
                channel.enlist(caller, side, node)
            }
            Self::Future(future) => future.enlist(caller, node),
            Self::Never => true,
        }
    }

    unsafe fn withdraw(&self, caller: &Caller, node: &WaitNode) {
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Channel(channel, side, _) => channel.withdraw(caller, side, node),
                Self::Future(future) => future.withdraw(caller, node),
                Self::Never => {}
            }
        }
    }

    fn conclude(&self, caller: &Caller, refused: bool) -> Result<bool> {
        match self {
            Self::Future(_) => self.attempt(caller),
            _ if refused => Err(Errno::PIPE),
            _ => Ok(true),
        }
    }
}

/// Does exactly one of `count` cases, and returns its index and how it went. Each ready one is equally likely.
/// `park` is [`Caller::park`], unless the cases need more.
#[inline(always)]
pub fn select<S: Source>(
    caller: &mut Caller,
    count: usize,
    case: impl Fn(usize) -> S,
    park: impl Fn(&mut Caller, Limit) -> Outcome,
    timeout: Timeout,
) -> Result<(usize, Result)> {
    if count > MOST_CASES {
        return Err(Errno::INVAL);
    }
    caller.check_cancel()?;
    caller.count_operation();
    let mut order = filled(count, |index| index as u16)?;
    let mut timeout = timeout;
    loop {
        for tried in 0..count {
            order.swap(tried, tried + caller.random_below(count - tried));
            let index = usize::from(order[tried]);
            if let Some(result) = finished(case(index).attempt(caller)) {
                return Ok((index, result));
            }
        }
        timeout = timeout.fixed();
        if let Some(outcome) = wait(caller, count, &case, &park, timeout)? {
            let index = outcome.case();
            if let Some(result) = finished(case(index).conclude(caller, outcome.is_refusal())) {
                return Ok((index, result));
            }
        }
    }
}

#[inline(always)]
fn finished(attempt: Result<bool>) -> Option<Result> {
    attempt.map(|done| done.then_some(())).transpose()
}

#[inline(always)]
fn filled<T>(count: usize, make: impl Fn(usize) -> T) -> Result<SmallVec<T, USUAL_CASES>> {
    let mut items = SmallVec::new();
    items.try_reserve_exact(count).map_err(|_| Errno::NOMEM)?;
    items.extend((0..count).map(make));
    Ok(items)
}

/// Returns `None` if a case may have become ready.
#[inline(never)]
fn wait<S: Source>(
    caller: &mut Caller,
    count: usize,
    case: &impl Fn(usize) -> S,
    park: &impl Fn(&mut Caller, Limit) -> Outcome,
    timeout: Timeout,
) -> Result<Option<Outcome>> {
    // Sources reach the nodes while the caller is parked, so a compact one needs more than fit on its stack.
    let least = if caller.thread().has(flag::COMPACT) { USUAL_CASES + 1 } else { 0 };
    let nodes = filled(count.max(least), |_| WaitNode::new())?;
    // SAFETY: each node has been served or withdrawn before this returns.
    let node = |index: usize| unsafe { &*ptr::from_ref(&nodes[index]) };
    let limit = caller.begin_contested_wait(Reason::Select, timeout)?;
    let enlist = |&index: &usize| case(index).enlist(caller, caller.prepare(node(index), index as u32, 0));
    let enlisted = (0..count).take_while(enlist).count();
    let starts_over = enlisted < count && caller.thread().claim(Outcome::WOKEN);
    let result = if starts_over { Ok(None) } else { park(caller, limit).check().map(Some) };
    let served = result.ok().flatten().map(Outcome::case);
    for index in (0..enlisted).filter(|&index| Some(index) != served) {
        // SAFETY: it was enlisted there, and only one node is served.
        unsafe { case(index).withdraw(caller, node(index)) };
    }
    result
}
