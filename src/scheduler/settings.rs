//! What the host can set for the whole process, before it has a runtime: caps, and callbacks at each switch.

use super::Carrier;
use crate::sys::atomic::spin_until;
use crate::sys::{Errno, Result};
use crate::thread::{Thread, flag};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{ffi::c_void, ptr};

static ARE_FIXED: AtomicBool = AtomicBool::new(false);
static CAPS: OnceLock<Caps> = OnceLock::new();
static SWITCH_HOOKS: OnceLock<SwitchHooks> = OnceLock::new();

/// Refuses later changes, and says whether anything has been set.
pub(super) fn fix() -> bool {
    ARE_FIXED.store(true, Relaxed);
    CAPS.get().is_some() || SwitchHooks::are_set()
}

fn set<T>(setting: &OnceLock<T>, value: T) -> Result {
    if ARE_FIXED.load(Relaxed) { Err(Errno::BUSY) } else { setting.set(value).map_err(|_| Errno::BUSY) }
}

struct Cap {
    most: usize,
    used: AtomicUsize,
}

impl Cap {
    fn take(&self, amount: usize, error: Errno) -> Result {
        let add = |used: usize| used.checked_add(amount).filter(|&sum| sum <= self.most);
        self.used.try_update(Relaxed, Relaxed, add).map(drop).map_err(|_| error)
    }

    fn give_back(&self, amount: usize) {
        self.used.fetch_sub(amount, Relaxed);
    }
}

/// They count a thread from its spawn to its end.
pub struct Caps {
    threads: Cap,
    stack_bytes: Cap,
}

impl Caps {
    pub fn set(threads: usize, stack_bytes: usize) -> Result {
        let [threads, stack_bytes] =
            [threads, stack_bytes].map(|most| Cap { most, used: AtomicUsize::new(0) });
        set(&CAPS, Self { threads, stack_bytes })
    }

    fn stack_bytes_of(thread: &Thread) -> usize {
        if thread.has(flag::COMPACT) { 0 } else { thread.class.get().bytes() }
    }

    pub(super) fn charge(thread: &Thread) -> Result {
        let Some(caps) = CAPS.get() else { return Ok(()) };
        caps.threads.take(1, Errno::AGAIN)?;
        caps.stack_bytes
            .take(Self::stack_bytes_of(thread), Errno::NOMEM)
            .inspect_err(|_| caps.threads.give_back(1))?;
        thread.set_flags(thread.flags() | flag::CHARGED);
        Ok(())
    }

    pub(super) fn refund(thread: &Thread) {
        if let Some(caps) = CAPS.get().filter(|_| thread.has(flag::CHARGED)) {
            caps.stack_bytes.give_back(Self::stack_bytes_of(thread));
            caps.threads.give_back(1);
        }
    }

    pub(super) fn reset_after_fork() {
        CAPS.get().inspect(|caps| {
            [&caps.threads, &caps.stack_bytes].iter().for_each(|cap| cap.used.store(0, Relaxed))
        });
    }
}

/// It gets the host's context, a thread's handle and the bounds of its stack. For home, those three are 0.
pub type SwitchHook = unsafe extern "C" fn(*mut c_void, u64, *mut c_void, *mut c_void);

/// `leave` runs before each switch and `enter` after it. A collector holds its lock from one to the other, so
/// nothing between them may wait for another carrier's switch.
pub struct SwitchHooks {
    pub leave: Option<SwitchHook>,
    pub enter: Option<SwitchHook>,
    pub context: usize,
}

impl SwitchHooks {
    /// # Safety
    /// The hooks may be called with the context on any OS thread, for as long as the process runs.
    pub unsafe fn set(self) -> Result {
        set(&SWITCH_HOOKS, self)
    }

    pub(super) fn are_set() -> bool {
        SWITCH_HOOKS.get().is_some()
    }
}

impl Carrier {
    /// Returns what to switch to in place of `to`. With hooks, only home waits for a thread that is still leaving
    /// another carrier, and it does so before the switch begins.
    pub(super) fn route(&'static self, from: &Thread, to: &'static Thread) -> &'static Thread {
        if !SwitchHooks::are_set() || ptr::eq(to, &self.home) {
            return to;
        }
        if !ptr::eq(from, &self.home) {
            return self.by_way_of_home(Some(to));
        }
        spin_until(|| !to.is_mounted());
        to
    }

    pub(super) fn call_hook(&self, which: fn(&SwitchHooks) -> Option<SwitchHook>, thread: &Thread) {
        let Some((hook, context)) = SWITCH_HOOKS.get().and_then(|hooks| Some((which(hooks)?, hooks.context)))
        else {
            return;
        };
        let stack = thread.stack.get().map_or(0..0, |stack| stack.range());
        // SAFETY: the promise made to `SwitchHooks::set`.
        unsafe { hook(context as _, thread.handle().0, stack.start as _, stack.end as _) }
    }
}
