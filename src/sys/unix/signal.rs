//! A signal that the user has chosen.

use crate::sys::{Errno, Result};
use std::ffi::c_int;

pub const CHOICES: &str = "HUP, QUIT, USR1, USR2 or a signal's number";

/// From a number, or from a name in lower case, with or without `sig`.
pub fn parse(text: &str) -> Option<c_int> {
    let number = match text.trim_prefix("sig") {
        "hup" => libc::SIGHUP,
        "quit" => libc::SIGQUIT,
        "usr1" => libc::SIGUSR1,
        "usr2" => libc::SIGUSR2,
        _ => text.parse().ok()?,
    };
    check(number).ok().map(|()| number)
}

/// Fails unless a handler can take it, and then let the program go on.
pub fn check(number: c_int) -> Result {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSTOP, SIGSYS};
    let is_fatal = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSTOP, SIGSYS].contains(&number);
    let exists = (1..32).contains(&number);
    #[cfg(target_os = "linux")]
    let exists = exists || (libc::SIGRTMIN()..=libc::SIGRTMAX()).contains(&number);
    (exists && !is_fatal).ok_or(Errno::INVAL)
}

/// `handler` may only do what is safe in a signal handler.
pub fn handle(number: c_int, handler: extern "C" fn(c_int)) -> Result {
    // SAFETY: a zeroed `sigaction` is valid, and `handler` has the signature that it asks for.
    let result = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigaction(number, &action, std::ptr::null_mut())
    };
    (result == 0).ok_or(Errno::INVAL)
}
