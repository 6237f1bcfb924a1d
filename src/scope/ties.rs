//! Giving a thread its ties, and undoing them when it ends.

use super::{bindings, locals, owner, stop};

use crate::sys::{Result, os_thread::AtExit};
use crate::thread::{Hooks, Thread, Ties};
use std::{ffi::c_void, ptr};

static HOOKS: Hooks = Hooks { ending: undo, cancelled: stop::stop_below };
static OS_THREAD_EXIT: AtExit = AtExit::new(end_os_thread);

/// The calling thread's ties, if it has any.
#[inline]
pub(super) fn find(own: &'static Thread) -> Option<&'static Ties> {
    // SAFETY: a thread's block is not released while it runs.
    unsafe { own.extras() }.map(|extras| &extras.ties)
}

/// The calling thread's ties, set up to be undone when it ends.
#[inline]
pub(super) fn make(own: &'static Thread) -> Result<&'static Ties> {
    #[cold]
    fn hook(own: &'static Thread) -> Result<&'static Ties> {
        if own.live_handle().is_none() {
            OS_THREAD_EXIT.request(ptr::from_ref(own).cast())?;
        }
        // SAFETY: this is the thread itself.
        let ties = &unsafe { own.ensure_extras() }?.ties;
        own.lock_extras(|| ties.hooks.set(Some(&HOOKS)));
        Ok(ties)
    }
    find(own).filter(|ties| ties.hooks.get().is_some()).map_or_else(|| hook(own), Ok)
}

pub(super) fn undo(own: &'static Thread) {
    let Some(ties) = find(own) else { return };
    // Children may use what the destructors free, and a destructor may open a scope.
    owner::close_abandoned(ties);
    locals::destroy(ties);
    owner::close_abandoned(ties);
    bindings::release(ties);
    own.lock_extras(|| ties.hooks.set(None));
}

unsafe extern "C" fn end_os_thread(block: *mut c_void) {
    // SAFETY: `make` passed this OS thread's block, which lasts until the OS thread is gone.
    let own = unsafe { &*block.cast::<Thread>() };
    undo(own);
    own.drop_extras();
}
