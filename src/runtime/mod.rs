//! Puts the parts together.

mod config;
mod hosted;
mod overrun;
mod process;

pub use config::{Config, MOST_CARRIERS, MOST_SPARES};
pub use hosted::{HostedConfig, Time};
pub use overrun::{Listener, Overrun};
pub use process::{default, is_default, leave_faults_to_host};

use crate::base::{Generation, try_box};
use crate::scheduler::{self, Scheduler};
use crate::sys::clock::{self, MICROSECOND, MILLISECOND, SECOND};
use crate::sys::{Errno, Result, os_thread};
use crate::thread::{self, Reason, Thread};
use crate::wait::{self, Caller, Limit, Timeout};
use crate::watchdog::{Trace, Watchdog};
use crate::{context, inspect, sys::atomic::Mutex};
use std::ptr;

/// A scan passes every thread in the process, so scans begin this many times their own length apart.
const SCAN_SPACING: i64 = 20;

/// The scheduler comes first, so that a carrier's scheduler leads to its runtime.
#[repr(C)]
pub struct Runtime {
    pub scheduler: Scheduler,
    pub watchdog: Watchdog,
    watchdog_thread: Mutex<Option<os_thread::JoinHandle>>,
    hosting: Option<hosted::Hosting>,
    generation: Generation,
}

impl Runtime {
    /// The result is valid until [`Self::free`] succeeds.
    pub fn new(config: &Config) -> Result<&'static Self> {
        let tracer = inspect::trace::is_open().then_some(inspect::trace::record_switch as _);
        let mut scheduler = Scheduler::new(config.carriers, config.max_spares)?
            .observed_by(tracer)
            .with_outfit(config.outfit.clone());
        if let Some(HostedConfig { seed, time }) = config.hosted {
            scheduler = scheduler.hosted(seed, time != Time::Real);
        }
        process::prepare();
        let runtime: &'static Self = Box::leak(try_box(Self {
            generation: Generation::current(),
            scheduler,
            watchdog: Watchdog::new(config.trace, config.pin_threshold),
            watchdog_thread: Mutex::new(None),
            hosting: config.hosted.map(|hosted| hosted::Hosting::new(hosted, config.trace != Trace::Off)),
        })?);
        // SAFETY: nobody else knows of it, and it has no threads.
        runtime.start().inspect_err(|_| unsafe { runtime.destroy() })?;
        Ok(runtime)
    }

    fn start(&'static self) -> Result {
        inspect::enrol(&self.scheduler);
        if self.hosting.is_some() {
            return self.scheduler.start_hosted();
        }
        self.scheduler.start()?;
        let watchdog = os_thread::start("weft-watchdog".into(), self.watchdog.prepare(&self.scheduler)?)?;
        *self.watchdog_thread.lock() = Some(watchdog);
        Ok(())
    }

    #[inline(always)]
    pub fn of(scheduler: &'static Scheduler) -> &'static Self {
        // SAFETY: every scheduler is the first field of a runtime.
        unsafe { &*ptr::from_ref(scheduler).cast() }
    }

    /// Fails in the child of a `fork`, where the runtime has no carriers.
    #[inline]
    pub fn check_usable(&self) -> Result {
        self.generation.check()
    }

    /// Cancels its threads, waits for them and for its jobs, and frees it.
    ///
    /// # Safety
    /// It is not the default runtime. Only its own threads use it meanwhile, and nobody does after a success.
    pub unsafe fn free(&'static self, timeout: Timeout) -> Result {
        let caller = Caller::current();
        let is_here = caller.carrier().is_some_and(|carrier| ptr::eq(carrier.scheduler(), &self.scheduler));
        if is_here || self.scheduler.counts(caller.thread()) {
            return Err(Errno::DEADLK);
        }
        if self.hosting.is_some() { self.run_to_the_end(timeout) } else { self.await_the_end(timeout) }?;
        // SAFETY: its threads have ended, and the caller answers for all others.
        unsafe { self.destroy() };
        Ok(())
    }

    fn await_the_end(&self, timeout: Timeout) -> Result {
        let (mut caller, deadline) = (Caller::current(), timeout.deadline());
        self.scheduler.refuse_spawns();
        // Being told of the last end would cost every thread a shared counter, so this looks now and then.
        let (mut pause, mut next_scan) = (20 * MICROSECOND, 0);
        while self.scheduler.live() > 0 {
            // Each scan catches any spawn that was under way in the last.
            let start = clock::now();
            if start >= next_scan {
                self.cancel_all();
                next_scan = start + SECOND.min(SCAN_SPACING * (clock::now() - start));
            }
            let now = scheduler::now();
            if now >= deadline {
                return Err(Errno::TIMEDOUT);
            }
            let limit = Limit::uncancellable(deadline.min(now + pause));
            caller.arm(Reason::RuntimeFree, limit);
            caller.park(limit);
            pause = (pause + pause / 2).min(50 * MILLISECOND);
        }
        Ok(())
    }

    /// A thread that was never started runs too, so that it can release its argument.
    fn cancel_all(&self) {
        let is_missed =
            |thread: &Thread| !thread.has_ended() && (!thread.is_cancelled() || thread.is_unstarted());
        for (handle, _) in
            thread::all().filter(|(_, thread)| is_missed(thread) && self.scheduler.counts(thread))
        {
            let _ = wait::cancel(handle);
            let _ = wait::start(handle);
        }
    }

    /// # Safety
    /// Nothing is live in it, and nobody uses it again.
    unsafe fn destroy(&'static self) {
        self.watchdog.stop(&self.scheduler);
        if let Some(watchdog) = self.watchdog_thread.lock().take() {
            watchdog.join();
        }
        self.scheduler.stop();
        inspect::dismiss(&self.scheduler);
        inspect::trace::flush();
        // SAFETY: it came from a box in `new`, and its OS threads have ended.
        drop(unsafe { Box::from_raw(ptr::from_ref(self).cast_mut()) });
        context::release_idle_stacks();
    }
}
