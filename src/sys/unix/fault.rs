//! Seeing memory faults first, and passing on those that are not weft's.

use crate::sys::memory::Pages;
use std::ffi::{c_int, c_void};
use std::{mem, ptr, sync::OnceLock};

/// The signals that an access to a guard can raise.
#[cfg(target_os = "linux")]
const FAULTS: [c_int; 1] = [libc::SIGSEGV];
#[cfg(target_os = "macos")]
const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

struct Chain {
    is_fatal: fn(address: usize) -> bool,
    previous: [libc::sigaction; FAULTS.len()],
}

static CHAIN: OnceLock<Chain> = OnceLock::new();

/// Installs the handler, once per process. `is_fatal` runs in it. If that returns true the process dies of
/// the fault, and otherwise the handler that was there before gets it.
pub fn install(is_fatal: fn(address: usize) -> bool) {
    let mut first = false;
    let chain = CHAIN.get_or_init(|| {
        first = true;
        // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
        let previous = FAULTS.map(|signal| unsafe {
            let mut previous = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut previous);
            previous
        });
        Chain { is_fatal, previous }
    });
    for (signal, mut action) in FAULTS.into_iter().zip(chain.previous).filter(|_| first) {
        // The previous handler runs inside ours, so ours takes its mask and the flags that it relies on.
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags &= libc::SA_NODEFER | libc::SA_RESTART;
        action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
        // SAFETY: `handle` has the signature that SA_SIGINFO asks for.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(Chain { is_fatal, previous }) = CHAIN.get() else { return };
    let previous = &previous[FAULTS.iter().position(|&fault| fault == signal).unwrap_or(0)];
    // SAFETY: the kernel passes a valid `info`. The previous handler has the signature that its flags say.
    unsafe {
        // macOS numbers the senders from 0x10001.
        let sent = !(1..0x10000).contains(&(*info).si_code);
        let ours = !sent && is_fatal((*info).si_addr() as usize);
        match previous.sa_sigaction {
            libc::SIG_IGN if sent => {}
            handler if ours || handler == libc::SIG_DFL || handler == libc::SIG_IGN => {
                // A real fault happens again on return, so a core file shows the instruction at fault.
                libc::signal(signal, libc::SIG_DFL);
                if sent {
                    libc::raise(signal);
                }
            }
            handler => {
                if previous.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if previous.sa_flags & libc::SA_SIGINFO != 0 {
                    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                    mem::transmute::<usize, Handler>(handler)(signal, info, context);
                } else {
                    mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                }
            }
        }
    }
}

/// While it lives, the calling OS thread can take a fault even when its stack is full.
pub struct HandlerStack {
    previous: libc::stack_t,
    were_faults_blocked: bool,
}

/// Blocks or unblocks the faults, and says whether they were blocked.
fn mask_faults(how: c_int) -> bool {
    // SAFETY: a zeroed set is an empty one.
    unsafe {
        let (mut faults, mut before) = (mem::zeroed(), mem::zeroed());
        FAULTS.into_iter().for_each(|signal| _ = libc::sigaddset(&mut faults, signal));
        libc::pthread_sigmask(how, &faults, &mut before);
        libc::sigismember(&before, libc::SIGSEGV) == 1
    }
}

impl HandlerStack {
    /// # Safety
    /// `pages` are writable, and serve nothing else until this is dropped, on the same OS thread.
    pub unsafe fn install(pages: Pages) -> Self {
        let stack = libc::stack_t { ss_sp: pages.start as *mut c_void, ss_flags: 0, ss_size: pages.len };
        let mut previous = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: the caller's promise.
        unsafe { libc::sigaltstack(&stack, &mut previous) };
        if cfg!(target_os = "macos") && previous.ss_flags & libc::SS_DISABLE != 0 {
            // It checks the size even of a stack that is being turned off.
            previous.ss_size = libc::SIGSTKSZ;
        }
        // A blocked SIGSEGV would end the process without the handler.
        Self { previous, were_faults_blocked: mask_faults(libc::SIG_UNBLOCK) }
    }
}

impl Drop for HandlerStack {
    fn drop(&mut self) {
        // SAFETY: this puts back what the OS thread had.
        unsafe { libc::sigaltstack(&self.previous, ptr::null_mut()) };
        if self.were_faults_blocked {
            mask_faults(libc::SIG_BLOCK);
        }
    }
}
