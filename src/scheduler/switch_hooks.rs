//! The host's callbacks at each switch, for a collector.

use super::{Carrier, settings::Setting};
use crate::sys::{Result, atomic::spin_until};
use crate::thread::Thread;
use std::{ffi::c_void, ptr};

static SWITCH_HOOKS: Setting<SwitchHooks> = Setting::new();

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
        SWITCH_HOOKS.set(self)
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
