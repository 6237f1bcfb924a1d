//! What all runtimes share: the default one, the fault handler, and starting over after a `fork`.

use super::{Config, Runtime};
use crate::base::{Alone, ForkHandler, Generation, Global, Lasting};
use crate::sys::{Result, barrier, os_thread, process::at_exit, sanitizer, tls};
use crate::wait::Caller;
use crate::{context, inspect, scheduler, thread, watchdog};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static DEFAULT: Lasting<Runtime> = Lasting::new();
static STARTING_DEFAULT: Global<()> = Global::new(());
static ON_FORK: ForkHandler = ForkHandler::new(start_over);
static HOST_HANDLES_FAULTS: AtomicBool = AtomicBool::new(false);

/// Keeps weft from installing a SIGSEGV handler. A stack overflow still ends the process, without weft's report.
pub fn leave_faults_to_host() {
    HOST_HANDLES_FAULTS.store(true, Relaxed);
}

pub fn is_default(runtime: &Runtime) -> bool {
    DEFAULT.get().is_some_and(|default| ptr::eq(default, runtime))
}

#[inline]
pub fn default() -> Result<&'static Runtime> {
    #[cold]
    fn start() -> Result<&'static Runtime> {
        ON_FORK.install();
        let _starting = STARTING_DEFAULT.lock();
        if let Some(runtime) = DEFAULT.get() {
            return Ok(runtime);
        }
        let runtime = Runtime::new(&Config::for_default_runtime()?)?;
        DEFAULT.set(runtime);
        Ok(runtime)
    }
    DEFAULT.get().map_or_else(start, Ok)
}

/// Readies the process for a new runtime.
pub(super) fn prepare() {
    ON_FORK.install();
    barrier::enable();
    thread::publish_layout();
    if !HOST_HANDLES_FAULTS.load(Relaxed) {
        inspect::report_overflows();
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if sanitizer::finds_races() && !IS_REGISTERED.swap(true, Relaxed) {
        at_exit(detach_what_ends);
    }
}

/// ThreadSanitizer objects to an OS thread that has ended, and was neither joined nor detached.
extern "C" fn detach_what_ends() {
    os_thread::stop_keeping_handles();
    inspect::for_each_scheduler(scheduler::Scheduler::detach_retired_spare);
    watchdog::detach_reporter();
}

unsafe extern "C" fn start_over() {
    // SAFETY: only `ON_FORK` calls this.
    let alone = &unsafe { Alone::new() };
    let forker = Caller::current().thread();
    tls::set(ptr::null());
    // The locks that it holds stay its own.
    Caller::current().thread().succeed(forker);
    Generation::advance(alone);
    DEFAULT.reset(alone);
    STARTING_DEFAULT.reset((), alone);
    context::reset_after_fork(alone);
    thread::reset_after_fork(alone);
    scheduler::reset_after_fork(alone);
    inspect::reset_after_fork(alone);
    watchdog::reset_after_fork(alone);
}
