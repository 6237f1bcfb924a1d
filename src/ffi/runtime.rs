//! Runtimes.

use super::carriers::{outfit_from, weft_carrier_options};
use super::convert::{object, place, status};
use super::versioned::{Versioned, read_options, write_versioned};
use crate::context;
use crate::runtime::{self, Config, HostedConfig, MOST_CARRIERS, MOST_SPARES, Runtime, Time};
use crate::scheduler::Carrier;
use crate::sys::{Errno, Result};
use crate::wait::Timeout;
use std::{ffi::c_int, mem::offset_of, ptr};

/// A set of carriers, and the threads that run on them.
pub struct weft_runtime;

/// The runtime starts no OS thread. Its threads run one at a time, inside weft_runtime_run.
pub const WEFT_RUNTIME_HOSTED: u32 = 1;

/// For a hosted runtime: its clock stands still while threads run, and jumps to the next timer when none is ready.
/// weft_now, sleeps, timeouts and scope deadlines in its threads all follow it.
pub const WEFT_RUNTIME_VIRTUAL_TIME: u32 = 2;

/// For a hosted runtime: virtual time that does not jump in a run with a budget, and so is left to
/// weft_runtime_advance.
pub const WEFT_RUNTIME_MANUAL_TIME: u32 = 8;

/// A pinned carrier gets no spare. With one carrier, no two threads then run at once.
pub const WEFT_RUNTIME_NO_SPARES: u32 = 4;

#[repr(C)]
pub struct weft_runtime_options {
    /// sizeof(weft_runtime_options).
    pub size: u32,
    /// WEFT_RUNTIME_* flags.
    pub flags: u32,
    /// At most 1,024. The default is one for each CPU that the process may use. A hosted runtime has one.
    pub carriers: u32,
    /// For a hosted runtime. If it is not 0, the order of ready threads and the choices of weft_select are drawn
    /// from it, and replay exactly.
    pub seed: u64,
    /// How many spares may stand in for pinned carriers: at most 16,384, and 256 by default.
    pub max_spares: u64,
    /// Names, CPUs and callbacks for its carriers. A hosted runtime takes none.
    pub carrier_options: *const weft_carrier_options,
}

impl Versioned for weft_runtime_options {
    const SMALLEST: usize = offset_of!(Self, max_spares);
}

/// A runtime's counters. They are read one by one while it runs.
#[repr(C)]
pub struct weft_stats {
    /// Set this to sizeof(weft_stats).
    pub size: u32,
    /// Carriers, not counting spares.
    pub carriers: u32,
    /// Spares that exist now.
    pub spares: u32,
    /// weft_carrier is always below this.
    pub carrier_limit: u32,
    /// Threads that have not ended.
    pub live: u64,
    pub spawned: u64,
    /// How often a thread has parked, yielded or ended.
    pub switches: u64,
    /// Threads that one carrier has taken from another.
    pub steals: u64,
    /// How often a thread has held its carrier past the threshold, or overrun a frame's budget.
    pub pins: u64,
    /// How often a pinned carrier has needed a spare when no more could be had.
    pub spare_shortages: u64,
    /// Stacks in the whole process that have memory behind them: in use, or kept for reuse.
    pub stacks: u64,
    /// The sum of their sizes. Only the pages that were touched take memory.
    pub stack_bytes: u64,
}

impl weft_stats {
    pub(crate) fn of(runtime @ Runtime { scheduler, watchdog, .. }: &Runtime) -> Self {
        let (stacks, stack_bytes) = context::stack_usage();
        Self {
            size: 0,
            carriers: scheduler.width() as u32,
            spares: scheduler.roster().spares() as u32,
            carrier_limit: scheduler.carrier_limit() as u32,
            live: scheduler.live(),
            spawned: scheduler.spawned(),
            switches: scheduler.sum(|counters| &counters.switches),
            steals: scheduler.sum(|counters| &counters.steals),
            pins: watchdog.pins() + runtime.hosting().map_or(0, |hosting| hosting.overruns.count()),
            spare_shortages: watchdog.shortages(),
            stacks: stacks as u64,
            stack_bytes: stack_bytes as u64,
        }
    }
}

impl Versioned for weft_stats {
    const SMALLEST: usize = offset_of!(Self, pins) + size_of::<u64>();
}

/// The runtime that was named, or else the caller's own, or else the default one.
///
/// # Safety
/// `named` is null, or a runtime that has not been freed.
#[inline(always)]
pub(crate) unsafe fn choose(named: *const weft_runtime, here: Option<&Carrier>) -> Result<&'static Runtime> {
    // SAFETY: the caller's promise.
    match (unsafe { named.cast::<Runtime>().as_ref() }, here) {
        (Some(runtime), _) => runtime.check_usable().map(|()| runtime),
        (None, Some(carrier)) => Ok(Runtime::of(carrier.scheduler())),
        (None, None) => runtime::default(),
    }
}

/// # Safety
/// `runtime` is null, or has not been freed.
pub(super) unsafe fn usable(runtime: *mut weft_runtime) -> Result<&'static Runtime> {
    // SAFETY: the caller's promise.
    let runtime = unsafe { object(runtime.cast::<Runtime>()) }?;
    runtime.check_usable().map(|()| runtime)
}

fn hosted_config_from(options: &weft_runtime_options) -> Result<Option<HostedConfig>> {
    let time = match options.flags {
        flags if flags & WEFT_RUNTIME_MANUAL_TIME != 0 => Time::Manual,
        flags if flags & WEFT_RUNTIME_VIRTUAL_TIME != 0 => Time::Virtual,
        _ => Time::Real,
    };
    match options.flags & WEFT_RUNTIME_HOSTED != 0 {
        true if options.carriers <= 1 => Ok(Some(HostedConfig { seed: options.seed, time })),
        false if options.seed == 0 && time == Time::Real => Ok(None),
        _ => Err(Errno::INVAL),
    }
}

/// # Safety
/// The header's rules.
unsafe fn config_from(options: &weft_runtime_options) -> Result<Config> {
    const FLAGS: u32 =
        WEFT_RUNTIME_HOSTED | WEFT_RUNTIME_VIRTUAL_TIME | WEFT_RUNTIME_MANUAL_TIME | WEFT_RUNTIME_NO_SPARES;
    let hosted = hosted_config_from(options)?;
    let no_spares = options.flags & WEFT_RUNTIME_NO_SPARES != 0 || hosted.is_some();
    let most_spares = if no_spares { 0 } else { MOST_SPARES as u64 };
    let valid = options.flags & !FLAGS == 0
        && options.carriers as usize <= MOST_CARRIERS
        && (hosted.is_none() || options.carrier_options.is_null())
        && options.max_spares <= most_spares;
    if !valid {
        return Err(Errno::INVAL);
    }
    let mut config = Config::new()?;
    // SAFETY: the caller's promise.
    config.outfit = unsafe { outfit_from(options.carrier_options) }?;
    if !config.outfit.cpus.is_empty() {
        config.carriers = config.outfit.cpus.len().min(MOST_CARRIERS);
    }
    config.hosted = hosted;
    if options.carriers > 0 || hosted.is_some() {
        config.carriers = options.carriers.max(1) as usize;
    }
    if options.max_spares > 0 || no_spares {
        config.max_spares = options.max_spares as usize;
    }
    Ok(config)
}

/// Starts a runtime besides the default one. In the child of a later fork it gives -EINVAL.
///
/// Errors: -EINVAL; -ENOMEM; -EAGAIN if the OS has no more threads to give.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_new(
    out: *mut *mut weft_runtime,
    options: *const weft_runtime_options,
) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe {
        let out = place(out)?;
        let runtime = Runtime::new(&config_from(&read_options(options)?)?)?;
        out.write(ptr::from_ref(runtime).cast_mut().cast());
        Ok(())
    })
}

/// Cancels a runtime's threads, starts those that were never started, waits for them all to end, and frees it.
/// Their handles can still be joined. From the first call on, spawning into it gives -ESHUTDOWN. The caller's
/// own cancellation is ignored. A hosted runtime's threads run on the caller.
///
/// Errors: -ETIMEDOUT, after which the threads stay cancelled and it can be called again; -EDEADLK from one of
/// its own threads; -EINVAL; for a hosted runtime, those of weft_runtime_run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_free(runtime: *mut weft_runtime, timeout_ns: i64) -> c_int {
    // SAFETY: the header's rules. C has no pointer to the default runtime.
    status(|| unsafe { usable(runtime)?.free(Timeout::new(timeout_ns)?) })
}

/// Reads the counters of `runtime`. NULL means the caller's own, or else the default one.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_runtime_stats(runtime: *mut weft_runtime, stats: *mut weft_stats) -> c_int {
    // SAFETY: the header's rules.
    status(|| unsafe { write_versioned(stats, &weft_stats::of(choose(runtime, Carrier::current())?)) })
}
