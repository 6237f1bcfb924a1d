//! What all runtimes share: the default one, the fault handler, and starting over after a `fork`.

use super::{Config, Runtime};
use crate::base::Global;
use crate::sys::{Result, barrier, process, tls};
use crate::wait::Caller;
use crate::{context, inspect, scheduler, scope, thread, watchdog};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

static DEFAULT: AtomicPtr<Runtime> = AtomicPtr::new(ptr::null_mut());
static STARTING_DEFAULT: Global<()> = Global::new(());
static GENERATION: AtomicU32 = AtomicU32::new(0);
static HOST_HANDLES_FAULTS: AtomicBool = AtomicBool::new(false);

/// Keeps weft from installing a SIGSEGV handler. A stack overflow still ends the process, without weft's report.
pub fn leave_faults_to_host() {
    HOST_HANDLES_FAULTS.store(true, Relaxed);
}

#[inline]
fn started_default() -> Option<&'static Runtime> {
    // SAFETY: the default runtime is never freed. Acquire pairs with the Release in `default`.
    unsafe { DEFAULT.load(Acquire).as_ref() }
}

pub fn is_default(runtime: &Runtime) -> bool {
    started_default().is_some_and(|default| ptr::eq(default, runtime))
}

#[inline]
pub fn default() -> Result<&'static Runtime> {
    #[cold]
    fn start() -> Result<&'static Runtime> {
        watch_for_forks();
        let _starting = STARTING_DEFAULT.lock();
        if let Some(runtime) = started_default() {
            return Ok(runtime);
        }
        let runtime = Runtime::new(&Config::for_default_runtime()?)?;
        DEFAULT.store(ptr::from_ref(runtime).cast_mut(), Release);
        Ok(runtime)
    }
    started_default().map_or_else(start, Ok)
}

/// How many forks lie between the program's start and this process.
pub(super) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Readies the process for a new runtime, and returns its [`generation`].
pub(super) fn prepare() -> u32 {
    watch_for_forks();
    barrier::enable();
    thread::publish_layout();
    if !HOST_HANDLES_FAULTS.load(Relaxed) {
        inspect::report_overflows();
    }
    generation()
}

fn watch_for_forks() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.swap(true, Relaxed) {
        process::on_fork_in_child(start_over);
    }
}

/// The parent's carriers do not exist here, and may have held any lock.
unsafe extern "C" fn start_over() {
    let forker = Caller::current().thread();
    tls::set(ptr::null());
    // The locks that it holds stay its own.
    Caller::current().thread().succeed(forker);
    DEFAULT.store(ptr::null_mut(), Relaxed);
    GENERATION.fetch_add(1, Relaxed);
    scope::reset_after_fork();
    // SAFETY: this is the child's only OS thread, and it is in `fork`, not in weft.
    unsafe {
        STARTING_DEFAULT.reset(());
        context::reset_after_fork();
        thread::reset_after_fork();
        scheduler::reset_after_fork();
        inspect::reset_after_fork();
        watchdog::reset_after_fork();
    }
}
