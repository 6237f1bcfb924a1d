//! Starting OS threads, and looking at one from another without disturbing it.

use super::os::os_thread::current_id;
pub use super::os::os_thread::{AtExit, SignalMask, block_signals, keep_to, own_name, stack_range};
pub use super::os::spawn::JoinHandle;
use super::os::spawn::spawn;
use super::{Errno, Result, sanitizer};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

#[cfg(windows)]
pub use super::os::os_thread::Local;

/// `thread_local!` for a value without a destructor, which must still be there when an [`AtExit`] is called.
#[cfg(not(all(test, loom)))]
macro_rules! lasting_local {
    (static $name:ident: $type:ty = $value:expr) => {
        #[cfg(unix)]
        thread_local!(static $name: $type = $value);
        #[cfg(windows)]
        static $name: $crate::sys::os_thread::Local<$type> = $crate::sys::os_thread::Local::new(|| $value);
    };
}
#[cfg(not(all(test, loom)))]
pub(crate) use lasting_local;

pub fn start(name: String, main: impl FnOnce() + Send + 'static) -> Result<JoinHandle> {
    // SAFETY: it borrows nothing.
    unsafe { spawn(name, main) }
}

static KEEPS_HANDLES: AtomicBool = AtomicBool::new(true);

/// For a handle that may never be joined. It is detached instead after [`stop_keeping_handles`].
pub fn keep_for_later(handle: JoinHandle) -> Option<JoinHandle> {
    KEEPS_HANDLES.load(Relaxed).then_some(handle)
}

pub fn stop_keeping_handles() {
    KEEPS_HANDLES.store(false, Relaxed);
}

/// Runs one of weft's own chores on a new OS thread, and waits for it.
pub fn run<T: Send>(name: String, work: impl FnOnce() -> T + Send) -> Result<T> {
    let mut result = None;
    let main = || {
        block_signals();
        sanitizer::unseen(|| result = Some(work()));
    };
    // SAFETY: it is joined at once.
    unsafe { spawn(name, main) }?.join();
    result.ok_or(Errno::AGAIN)
}

/// While it lives, the calling OS thread sleeps only because another, which it needs, is waiting for a CPU.
pub struct HeldUp(i32);

impl HeldUp {
    #[cfg_attr(loom, allow(dead_code))]
    pub fn begin() -> Self {
        let id = current_id();
        Self::mark(id).store(id, Relaxed);
        Self(id)
    }

    /// Two ids that share a place can only lose a mark, and unlike a thread-local it outlives its OS thread.
    fn mark(id: i32) -> &'static AtomicI32 {
        static MARKS: [AtomicI32; 256] = [const { AtomicI32::new(0) }; 256];
        &MARKS[id as usize % MARKS.len()]
    }
}

impl Drop for HeldUp {
    fn drop(&mut self) {
        Self::mark(self.0).store(0, Relaxed);
    }
}

/// An OS thread of this process. The back end adds what the kernel tells of it, which is `None` once it has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OsThread(i32);

impl OsThread {
    pub fn current() -> Self {
        Self(current_id())
    }

    pub fn id(self) -> i32 {
        self.0
    }

    /// Whether it has a CPU or waits for one, rather than for an event. Being [`HeldUp`] is waiting for one.
    pub fn is_runnable(self) -> Option<bool> {
        let is_held_up = || HeldUp::mark(self.id()).load(Relaxed) == self.id();
        Some(is_held_up() || !self.is_asleep()? || is_held_up())
    }
}
