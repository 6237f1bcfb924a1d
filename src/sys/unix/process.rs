//! `fork`, `exit` and stderr.

use crate::sys::Result;

/// Has `handler` called in the child of every later `fork`.
pub fn on_fork_in_child(handler: unsafe extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Has `handler` called when the process exits in an orderly way.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(handler) };
}

pub fn write_stderr(bytes: &[u8]) -> Result<usize> {
    Ok(rustix::io::retry_on_intr(|| rustix::io::write(rustix::stdio::stderr(), bytes))?)
}
