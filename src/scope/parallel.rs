//! A loop whose pieces run on several threads.
//!
//! The workers are the children of a fail-fast scope. Each forks further ones before it begins, so some worker is
//! ready for as long as a piece is left. An idle carrier steals it, and so the loop spreads. If a piece parks, its
//! carrier runs it, and so the loop goes on. Otherwise it starts last, finds nothing to do, and ends.

use super::{Config, Policy, Scope};
use crate::base::try_box;
use crate::scheduler::{Launch, Scheduler};
use crate::sys::{Result, clock::NEVER};
use crate::wait::{Caller, Timeout};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{ops::Range, ptr};

pub type Body = unsafe extern "C" fn(*mut c_void, usize, usize) -> c_int;

/// Without a grain, a piece is this part of a carrier's share of what is left...
const PART_OF_REST: usize = 4;
/// ...and at least this part of its share of the whole.
const PART_OF_WHOLE: usize = 64;

struct Loop {
    body: Body,
    /// What each worker is like. Its argument is the body's.
    model: Launch,
    scope: *const Scope,
    next: AtomicUsize,
    end: usize,
    shortest: usize,
    /// What is left, divided by this, is the length of the next piece.
    divisor: usize,
    unstarted: AtomicUsize,
}

/// Calls `body` on pieces of `range` that are `grain` long, or of any length if that is 0. Returns 0 or the first
/// negative result.
///
/// # Safety
/// `body` may be called with the argument of `model`, on several OS threads at once.
pub unsafe fn parallel_for(
    scheduler: &'static Scheduler,
    range: Range<usize>,
    grain: usize,
    body: Body,
    model: Launch,
) -> Result<c_int> {
    let caller = Caller::current();
    caller.check_cancel()?;
    caller.thread().check_shareable(model.argument)?;
    if range.is_empty() {
        return Ok(0);
    }
    let (shortest, divisor) = match grain {
        0 => (range.len().div_ceil(PART_OF_WHOLE * scheduler.width()), PART_OF_REST * scheduler.width()),
        _ => (grain, usize::MAX),
    };
    // On the heap, since a compact caller's stack is away while it waits.
    let mut shared = try_box(Loop {
        body,
        model,
        scope: ptr::null(),
        next: AtomicUsize::new(range.start),
        end: range.end,
        shortest,
        divisor,
        unstarted: AtomicUsize::new(0),
    })?;
    let config =
        Config { policy: Policy::FailFast, limit: usize::MAX, deadline: NEVER, name: b"parallel for" };
    shared.scope = Scope::open(&caller, scheduler, &config)?;
    let forked = shared.fork();
    // SAFETY: only the workers know of the scope.
    let result = unsafe { Scope::close(shared.scope, &mut Caller::current()) };
    forked.and(result)
}

impl Loop {
    fn scope(&self) -> &Scope {
        // SAFETY: the scope is open from before the first fork until the last worker has ended.
        unsafe { &*self.scope }
    }

    fn fork(&self) -> Result {
        // SAFETY: the loop outlives its scope.
        let launch = unsafe { super::launch(ptr::from_ref(self).cast_mut().cast()) }.like(&self.model)?;
        self.unstarted.fetch_add(1, Relaxed);
        let forked = self.scope().fork(self.scope().scheduler(), work, launch, Timeout::FOREVER, |_, _| ());
        if forked.is_err() {
            self.unstarted.fetch_sub(1, Relaxed);
        }
        forked
    }

    fn take_piece(&self) -> Option<Range<usize>> {
        let end_of = |start: usize| {
            let left = self.end - start;
            start + (left / self.divisor).max(self.shortest).min(left)
        };
        // The scope's lock orders the pieces' effects before the caller's return.
        let start = self.next.try_update(Relaxed, Relaxed, |start| (start < self.end).then(|| end_of(start)));
        start.ok().map(|start| start..end_of(start))
    }

    /// One worker must be ready. Two make the loop spread as a tree, which matters with many carriers. At a cap on
    /// threads it makes do with those that it has.
    fn recruit(&self) {
        let wanted = self.scope().scheduler().width().div_ceil(2);
        for _ in 0..wanted.saturating_sub(self.unstarted.load(Relaxed)).clamp(1, 2) {
            if self.next.load(Relaxed) == self.end || self.fork().is_err() {
                return;
            }
        }
    }
}

unsafe extern "C" fn work(shared: *mut c_void) -> c_int {
    // SAFETY: see `Loop::fork`.
    let shared = unsafe { &*shared.cast::<Loop>() };
    shared.unstarted.fetch_sub(1, Relaxed);
    let mut piece = shared.take_piece();
    shared.recruit();
    while let Some(Range { start, end }) = piece {
        // A piece that is left undone must fail the loop, whoever has cancelled this worker.
        if let Err(error) = Caller::current().check_cancel() {
            return error.code();
        }
        // SAFETY: the promise made to `parallel_for`.
        let code = unsafe { (shared.body)(shared.model.argument, start, end) };
        if code < 0 {
            return code;
        }
        piece = shared.take_piece();
    }
    0
}
