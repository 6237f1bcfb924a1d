//! The process's pool of *helpers*: OS threads that make blocking calls while the callers park.

use crate::base::{Alone, Global, Signal};
use crate::scheduler::{self, Errand, Place};
use crate::sys::clock::{self, NEVER, SECOND};
use crate::sys::{Errno, Result, atomic::Mutex, os_thread, sanitizer};
use crate::thread::{Outcome, Reason, Thread};
use crate::wait::{Caller, Limit};
use std::{cell::Cell, collections::VecDeque, sync::Arc};

pub const MOST_HELPERS: usize = 512;
const RETIRE_AFTER: i64 = 2 * SECOND;

static POOL: Global<Pool> = Global::new(Pool::new());

thread_local!(static IS_HELPER: Cell<bool> = const { Cell::new(false) });

struct Pool {
    queue: VecDeque<Arc<dyn Task>>,
    /// The last to come is the first to be woken, so that those which are not needed retire.
    idle: Vec<Arc<Signal>>,
    helpers: usize,
}

impl Pool {
    const fn new() -> Self {
        Self { queue: VecDeque::new(), idle: Vec::new(), helpers: 0 }
    }
}

trait Task: Send + Sync {
    fn run(&self);
}

/// It is on the heap, because a caller that gives up leaves it behind.
struct Call<F, T>(Mutex<Progress<F, T>>);

struct Progress<F, T> {
    work: Option<F>,
    result: Option<T>,
    waiter: Option<&'static Thread>,
}

impl<F: FnOnce() -> T + Send, T: Send> Task for Call<F, T> {
    fn run(&self) {
        sanitizer::acquire(self);
        let Some(work) = self.0.lock().work.take() else { return };
        let result = work();
        let mut progress = self.0.lock();
        progress.result = Some(result);
        sanitizer::release(self);
        let waiter = progress.waiter.take().filter(|waiter| waiter.claim(Outcome::WOKEN));
        drop(progress);
        if let Some(waiter) = waiter {
            scheduler::wake(None, waiter, Place::Back);
        }
    }
}

/// Runs `work` to its end. After an error it has not begun.
pub fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    run_as(Reason::Blocking, work)
}

pub(super) fn run_as<T: Send + 'static>(
    reason: Reason,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    run_within(&mut Caller::current(), reason, Limit::uncancellable(NEVER), work)
}

/// If `limit` ends the wait, work that has begun goes on and its result is dropped.
pub(super) fn run_within<T: Send + 'static>(
    caller: &mut Caller,
    reason: Reason,
    limit: Limit,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    // A helper that waited for another could wait for ever, once the pool is full.
    if limit.deadline == NEVER && caller.blocks() && IS_HELPER.get() {
        return Ok(work());
    }
    let call = Arc::new(Call(Mutex::new(Progress { work: Some(work), result: None, waiter: None })));
    let _errand = Errand::begin(caller.carrier());
    sanitizer::release(&*call);
    sanitizer::unseen(|| submit(call.clone()))?;
    let mut progress = call.0.lock();
    sanitizer::acquire(&*call);
    if let Some(result) = progress.result.take() {
        return Ok(result);
    }
    caller.arm(reason, limit);
    progress.waiter = Some(caller.thread());
    drop(progress);
    let outcome = caller.park(limit);
    let mut progress = call.0.lock();
    sanitizer::acquire(&*call);
    (progress.waiter, progress.work) = (None, None);
    progress.result.take().ok_or(if outcome == Outcome::CANCELLED {
        Errno::CANCELED
    } else {
        Errno::TIMEDOUT
    })
}

fn submit(task: Arc<dyn Task>) -> Result {
    super::ON_FORK.install();
    let mut pool = POOL.lock();
    pool.queue.try_reserve(1)?;
    let idle = pool.idle.pop();
    if idle.is_none() && pool.helpers < MOST_HELPERS {
        // Under the lock, so that no task is ever queued for a helper that then fails to start.
        match os_thread::start("weft-helper".into(), serve) {
            Ok(_) => pool.helpers += 1,
            Err(error) if pool.helpers == 0 => return Err(error),
            Err(_) => {}
        }
    }
    pool.queue.push_back(task);
    drop(pool);
    if let Some(signal) = idle {
        signal.raise();
    }
    Ok(())
}

fn serve() {
    IS_HELPER.set(true);
    let signal = Arc::new(Signal::new());
    let mut pool = POOL.lock();
    loop {
        if let Some(task) = pool.queue.pop_front() {
            drop(pool);
            task.run();
            drop(task);
            pool = POOL.lock();
            continue;
        }
        pool.idle.push(signal.clone());
        drop(pool);
        let called = signal.wait(clock::now() + RETIRE_AFTER);
        pool = POOL.lock();
        if called {
            continue;
        }
        if let Some(place) = pool.idle.iter().position(|idle| Arc::ptr_eq(idle, &signal)) {
            sanitizer::unseen(|| pool.idle.remove(place));
            pool.helpers -= 1;
            return;
        }
        // Somebody has just chosen it, and that raise must not be taken for a later one.
        drop(pool);
        signal.wait(NEVER);
        pool = POOL.lock();
    }
}

pub(super) fn reset_after_fork(alone: &Alone) {
    POOL.reset(Pool::new(), alone);
}
