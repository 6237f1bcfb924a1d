//! Starting an OS thread.

use crate::sys::{Errno, Result};

/// Dropping it detaches the OS thread.
pub struct JoinHandle(std::thread::JoinHandle<()>);

impl JoinHandle {
    pub fn join(self) {
        // A panic ends the process.
        let _ = self.0.join();
    }
}

/// # Safety
/// What `main` borrows is valid until it returns.
pub unsafe fn spawn<F: FnOnce() + Send>(name: String, main: F) -> Result<JoinHandle> {
    // SAFETY: the caller's promise.
    unsafe { std::thread::Builder::new().name(name).spawn_unchecked(main) }
        .map(JoinHandle)
        .map_err(|_| Errno::AGAIN)
}
