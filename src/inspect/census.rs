//! What every thread is doing, gathered without stopping any.
//!
//! Each thread is seen at its own moment. Memory that can go away meanwhile, a stack or a lock, is read through
//! the kernel, and the reading is kept only if the thread has not moved.

use super::{Frames, Name, Symbols, describe::State, with_name};
use crate::base::{Alone, Global};
use crate::scheduler::Scheduler;
use crate::scope::Scope;
use crate::sys::atomic::Relaxed;
use crate::sys::unwind::{Registers, StackCopy, Unwinder};
use crate::sys::{clock, os_thread::OsThread};
use crate::thread::{self, Handle, Reason, Thread};
use serde::{Serialize, Serializer};
use std::collections::HashMap;

/// How often to try for the stack of a thread that keeps moving.
const ATTEMPTS: usize = 3;

static SCHEDULERS: Global<Vec<&'static Scheduler>> = Global::new(Vec::new());

/// Lets a census find the scheduler's OS threads, until [`dismiss`].
pub fn enrol(scheduler: &'static Scheduler) {
    SCHEDULERS.lock().push(scheduler);
}

pub fn dismiss(scheduler: &Scheduler) {
    SCHEDULERS.lock().retain(|&other| !std::ptr::eq(other, scheduler));
}

pub fn for_each_scheduler(f: impl Fn(&Scheduler)) {
    SCHEDULERS.lock().iter().copied().for_each(f);
}

/// Whether a carrier on that OS thread is still at that count. Its runtime may have been freed.
pub fn has_not_switched(os_thread: OsThread, switches: u64) -> bool {
    let schedulers = SCHEDULERS.lock();
    let mut carriers = schedulers.iter().flat_map(|scheduler| scheduler.carriers());
    carriers.any(|carrier| carrier.switches() == switches && carrier.os_thread() == Some(os_thread))
}

#[derive(Serialize)]
pub(super) struct Census {
    pub threads: Vec<Entry>,
    /// Each different stack, once.
    pub stacks: Vec<Frames>,
    /// Those that have children.
    pub scopes: Vec<ScopeEntry>,
    /// In each, a thread waits for the next, and the last for the first.
    pub cycles: Vec<Vec<u64>>,
}

#[derive(Serialize)]
pub(super) struct Entry {
    pub id: u64,
    #[serde(serialize_with = "as_text")]
    pub name: Vec<u8>,
    #[serde(flatten)]
    pub state: State,
    pub waited_ms: Option<i64>,
    /// The owner of the lock that it waits for, or the thread that it joins. 0 is an OS thread.
    pub waits_on: Option<u64>,
    /// Of a running thread that is blocked in the OS.
    pub system_call: Option<&'static str>,
    pub stack: Option<usize>,
    /// The one that it is a child of.
    pub scope: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct ScopeEntry {
    #[serde(serialize_with = "as_text")]
    pub name: Vec<u8>,
    /// 0 is an OS thread.
    pub owner: u64,
}

fn as_text<S: Serializer>(name: &[u8], out: S) -> Result<S::Ok, S::Error> {
    Name(name).text().serialize(out)
}

struct Taker {
    unwinder: Unwinder,
    caller: Option<(Handle, Registers)>,
    os_threads: HashMap<u64, OsThread>,
    /// From a stack, and whether it waits in weft, to its index.
    stacks: HashMap<(Vec<usize>, bool), usize>,
    /// From a scope's address and owner to its index.
    scope_indexes: HashMap<(usize, u64), usize>,
    scopes: Vec<ScopeEntry>,
}

impl Census {
    /// `caller` is a thread that is blocked until this returns. It needs an OS thread's large stack.
    pub fn take(caller: Option<(Handle, Registers)>) -> Self {
        let mut taker = Taker {
            unwinder: Unwinder::default(),
            caller,
            os_threads: os_threads(),
            stacks: HashMap::new(),
            scope_indexes: HashMap::new(),
            scopes: Vec::new(),
        };
        let joins: HashMap<_, _> =
            thread::all().filter_map(|(handle, thread)| Some((thread.joiner()?.0, handle.0))).collect();
        let mut threads: Vec<_> =
            thread::all().filter_map(|(handle, thread)| taker.entry(handle, thread)).collect();
        for entry in threads.iter_mut().filter(|entry| entry.state.waits_for == Some(Reason::Join)) {
            entry.waits_on = joins.get(&entry.id).copied();
        }
        let cycles = cycles(&threads).into_iter().filter(|cycle| still_holds(cycle)).collect();
        let (mut symbols, mut stacks) = (Symbols::default(), vec![Frames::default(); taker.stacks.len()]);
        for ((addresses, in_weft), index) in taker.stacks {
            let frames = symbols.resolve(&addresses);
            stacks[index] = if in_weft { frames.cut_at_weft_call() } else { frames };
        }
        Self { threads, stacks, scopes: taker.scopes, cycles }
    }
}

fn os_threads() -> HashMap<u64, OsThread> {
    let schedulers = SCHEDULERS.lock();
    let carriers = schedulers.iter().flat_map(|scheduler| scheduler.carriers());
    carriers.filter_map(|carrier| Some((carrier.thread()?.handle().0, carrier.os_thread()?))).collect()
}

impl Taker {
    fn entry(&mut self, handle: Handle, thread: &'static Thread) -> Option<Entry> {
        let mut entry = Entry {
            id: handle.0,
            name: with_name(handle, <[u8]>::to_vec).ok()?,
            state: State::of(thread),
            waited_ms: None,
            waits_on: None,
            system_call: None,
            stack: None,
            scope: thread.with_extras(handle, |extras| Some(self.scope(Scope::of(&extras?.ties)?)))?,
        };
        for _ in 0..ATTEMPTS {
            let before = (thread.stack_pointer(), thread.waiting_since());
            entry.state = State::of(thread);
            let (addresses, system_call) = self.walk(handle, thread).unzip();
            let owner = thread.lock_owner();
            if before == (thread.stack_pointer(), thread.waiting_since()) {
                entry.waited_ms = before.1.map(|since| since.elapsed(clock::now()) / clock::MILLISECOND);
                entry.waits_on = owner;
                entry.system_call = system_call.flatten().filter(|_| entry.state.waits_for.is_none());
                let (next, in_weft) = (self.stacks.len(), entry.system_call.is_none());
                entry.stack =
                    addresses.map(|addresses| *self.stacks.entry((addresses, in_weft)).or_insert(next));
                break;
            }
        }
        (thread.live_handle() == Some(handle)).then_some(entry)
    }

    fn scope(&mut self, scope: &Scope) -> usize {
        let owner = scope.owner().map_or(0, |owner| owner.0);
        *self.scope_indexes.entry((std::ptr::from_ref(scope) as usize, owner)).or_insert_with(|| {
            self.scopes.push(ScopeEntry { name: scope.name().to_vec(), owner });
            self.scopes.len() - 1
        })
    }

    fn walk(&mut self, handle: Handle, thread: &Thread) -> Option<(Vec<usize>, Option<&'static str>)> {
        if thread.is_fresh() {
            return Some((vec![thread.entry_address()?], None));
        }
        let (system_call, mut stack) = match self.caller {
            Some((caller, registers)) if caller == handle => (None, StackCopy::of(registers)),
            _ if !thread.is_mounted() => (None, suspended_stack(thread)?),
            _ => {
                let blocked = self.os_threads.get(&handle.0)?.while_blocked(StackCopy::frozen)?;
                // The OS thread may have gone on to another thread since the list was made.
                let carrier = usize::from(thread.carrier.load(Relaxed));
                is_running(handle, carrier, self.os_threads[&handle.0]).then_some(blocked)?
            }
        };
        Some((self.unwinder.frames(&mut stack), system_call))
    }
}

fn suspended_stack(thread: &Thread) -> Option<StackCopy> {
    match thread.copy_of_image() {
        Some((start, frames)) => StackCopy::of_moved(start, &frames),
        None => StackCopy::of_suspended(thread.stack_pointer()),
    }
}

fn is_running(handle: Handle, index: usize, os_thread: OsThread) -> bool {
    SCHEDULERS.lock().iter().filter_map(|scheduler| scheduler.carriers().nth(index)).any(|carrier| {
        carrier.os_thread() == Some(os_thread)
            && carrier.thread().is_some_and(|thread| thread.handle() == handle)
    })
}

/// Each thread waits on at most one other, so a walk from any of them ends, or comes upon itself or an older walk.
fn cycles(threads: &[Entry]) -> Vec<Vec<u64>> {
    let mut edges: HashMap<_, _> =
        threads.iter().filter_map(|entry| Some((entry.id, entry.waits_on?))).collect();
    let walk = |entry: &Entry| {
        let mut path: Vec<_> = std::iter::successors(Some(entry.id), |id| edges.remove(id)).collect();
        let last = path.pop()?;
        // A lock is handed to a thread a moment before it wakes, so waiting on oneself is no cycle.
        Some(path.split_off(path.iter().position(|&id| id == last)?)).filter(|cycle| cycle.len() > 1)
    };
    threads.iter().filter_map(walk).collect()
}

/// Edges that were seen at different moments need not have existed together.
fn still_holds(cycle: &[u64]) -> bool {
    cycle.iter().zip(cycle.iter().cycle().skip(1)).all(|(&id, &next)| {
        let find =
            |id| thread::find(Handle(id)).ok().filter(|thread| thread.live_handle() == Some(Handle(id)));
        find(id).zip(find(next)).is_some_and(|(waiter, awaited)| {
            waiter.lock_owner() == Some(next) || awaited.joiner() == Some(Handle(id))
        })
    })
}

pub(super) fn reset_after_fork(alone: &Alone) {
    SCHEDULERS.reset(Vec::new(), alone);
}
