//! Forks, joins and cancels in a tree of scopes. A child runs on whichever of the model's threads calls [`run`].

use super::{check_scheduler, leak};
use crate::context;
use crate::scheduler::Scheduler;
use crate::scope::{self, Config, Policy, Scope};
use crate::sys::{Errno, Result, clock::NEVER};
use crate::thread::{self, BlockCache, Ending, Handle, Task, Thread, flag};
use crate::wait::{self, Caller, Timeout};
use loom::{cell::Cell, thread::spawn};
use std::ffi::{c_int, c_void};
use std::ptr;

const CANCELLED: c_int = -Errno::CANCELED.0;

/// A thread that a cancel can find by its handle.
fn in_table() -> (&'static Thread, Handle) {
    let thread = thread::allocate(None).unwrap();
    thread.set_flags(flag::BLOCKS);
    (thread, thread.transition_to_live(false, false))
}

fn open(caller: &Caller, scheduler: &'static Scheduler, limit: usize) -> &'static Scope {
    Scope::open(caller, scheduler, &Config { policy: Policy::WaitAll, limit, deadline: NEVER, name: b"" })
        .unwrap()
}

fn close(scope: &Scope) -> c_int {
    // SAFETY: each model closes a scope after its last use.
    unsafe { Scope::close(scope, &mut Caller::current()) }.unwrap()
}

fn fork<T>(scope: &Scope, task: Task, argument: &'static T) -> Result<&'static Thread> {
    // SAFETY: each task gets the type that it expects.
    let mut launch = unsafe { scope::launch(ptr::from_ref(argument).cast_mut().cast()) };
    launch.unstarted = true;
    let mut child = Handle(0);
    scope.fork(scope.scheduler(), task, launch, Timeout::FOREVER, |handle, _| child = handle)?;
    thread::find(child)
}

fn run(child: &'static Thread) {
    context::unreserve(child.class.get(), 1);
    child.set_flags(flag::BLOCKS);
    child.transition_to_first_run();
    Caller::for_model(child);
    // SAFETY: `fork` vouched for them.
    unsafe { child.entry.get().unwrap()(child.value.get()) };
    assert!(matches!(child.transition_to_ended(), Ending::Release));
    thread::release(child, Some(&BlockCache::default()));
}

/// Forks a child and runs it in the caller's place.
fn fork_and_run<T>(scope: &Scope, task: Task, argument: &'static T) -> Result {
    let own = Caller::current().thread();
    run(fork(scope, task, argument)?);
    Caller::for_model(own);
    Ok(())
}

extern "C" fn sleep(_: *mut c_void) -> c_int {
    assert_eq!(Caller::current().sleep(Timeout::FOREVER), Err(Errno::CANCELED));
    CANCELLED
}

unsafe extern "C" fn own_a_sleeper(scheduler: *mut c_void) -> c_int {
    // SAFETY: the argument is the model's scheduler.
    let scope = open(&Caller::current(), unsafe { &*scheduler.cast() }, 1);
    let forked = fork_and_run(scope, sleep, &());
    assert_eq!(close(scope), if forked.is_ok() { CANCELLED } else { 0 });
    CANCELLED
}

unsafe extern "C" fn count(counter: *mut c_void) -> c_int {
    // SAFETY: the argument is a counter, and loom checks the accesses.
    let counter = unsafe { &*counter.cast::<Cell<usize>>() };
    counter.set(counter.get() + 1);
    0
}

#[test]
fn a_cancel_reaches_a_scope_that_is_being_opened() {
    check_scheduler(4, (1, 0), |scheduler| {
        let (owner, handle) = in_table();
        let canceller = spawn(move || wait::cancel(handle).unwrap());
        let scope = open(&Caller::for_model(owner), scheduler, 1);
        canceller.join().unwrap();
        assert!(scope.is_stopped());
        close(scope);
    });
}

#[test]
fn a_stop_reaches_a_child_and_a_grandchild_that_are_being_forked() {
    for (preemptions, task) in [(2, sleep as Task), (1, own_a_sleeper)] {
        check_scheduler(preemptions, (1, 0), move |scheduler| {
            let scope = open(&Caller::for_model(in_table().0), scheduler, 1);
            let stopper = spawn(move || scope.stop(Errno::CANCELED));
            fork_and_run(scope, task, scheduler).unwrap();
            stopper.join().unwrap();
            assert_eq!(close(scope), CANCELLED);
        });
    }
}

#[test]
fn a_join_outlasts_every_child_and_every_fork_that_waits_for_room() {
    for is_cancelled in [false, true] {
        check_scheduler(1, (1, 0), move |scheduler| {
            let (owner, (outsider, handle)) = (&mut Caller::for_model(in_table().0), in_table());
            let (scope, counter) = (open(owner, scheduler, 1), leak(Cell::new(0usize)));
            let first = fork(scope, count, counter).unwrap();
            let forker = spawn(move || {
                Caller::for_model(outsider);
                fork_and_run(scope, count, counter)
            });
            let runner = spawn(move || {
                if is_cancelled {
                    super::cancel(outsider, handle);
                }
                run(first);
            });
            assert_eq!(scope.join(owner, Timeout::FOREVER), Ok(0));
            let children = counter.get();
            let forked = forker.join().unwrap();
            assert!(matches!(forked, Ok(()) | Err(Errno::SHUTDOWN | Errno::CANCELED)));
            assert_eq!(children, 1 + usize::from(forked.is_ok()));
            runner.join().unwrap();
            close(scope);
        });
    }
}
