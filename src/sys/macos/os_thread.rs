//! What the kernel tells of an OS thread.

use crate::sys::clock::{MICROSECOND, SECOND};
pub use crate::sys::unix::os_thread::{AtExit, SignalMask, block_signals};
use crate::sys::{Errno, Result, os_thread::OsThread, unwind::Registers};
use std::ffi::CStr;
use std::{mem, ops::Range};

unsafe extern "C" {
    fn thread_get_state(thread: libc::thread_act_t, flavor: i32, state: *mut u32, count: *mut u32) -> i32;
}

/// The flavor of the general registers, their number, and the places of the program counter, the stack pointer and
/// the frame pointer among them.
const STATE: (i32, usize, [usize; 3]) =
    if cfg!(target_arch = "aarch64") { (6, 34, [32, 31, 29]) } else { (4, 21, [16, 7, 6]) };

/// Its Mach port.
pub fn current_id() -> i32 {
    // SAFETY: the calling thread is alive.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) as i32 }
}

pub const LONGEST_NAME: usize = 63;

pub fn set_own_name(name: &CStr) {
    // SAFETY: it is a C string.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}

pub fn own_name() -> Option<String> {
    let mut name = [0u8; 64];
    // SAFETY: the buffer is writable for that length.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len()) };
    CStr::from_bytes_until_nul(&name).ok()?.to_str().ok().map(String::from)
}

/// macOS does not let a thread choose its CPUs.
pub fn keep_to(_cpus: &[usize]) -> Result {
    Err(Errno::NOTSUP)
}

pub fn undo_inherited_cpus() -> impl FnOnce() + Send {
    || ()
}

/// The stack that the OS gave the calling OS thread.
pub fn stack_range() -> Result<Range<usize>> {
    // SAFETY: the calling thread is alive.
    unsafe {
        let high = libc::pthread_get_stackaddr_np(libc::pthread_self()) as usize;
        Ok(high - libc::pthread_get_stacksize_np(libc::pthread_self())..high)
    }
}

impl OsThread {
    fn about(self) -> Option<libc::thread_basic_info> {
        let (flavor, mut count) = (libc::THREAD_BASIC_INFO as _, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: a zeroed record is valid, and has that many words. The kernel checks the port.
        unsafe {
            let mut about: libc::thread_basic_info = mem::zeroed();
            (libc::thread_info(self.id() as _, flavor, (&raw mut about).cast(), &mut count) == 0)
                .then_some(about)
        }
    }

    pub fn cpu_time(self) -> Option<i64> {
        let nanos = |time: libc::time_value_t| {
            i64::from(time.seconds) * SECOND + i64::from(time.microseconds) * MICROSECOND
        };
        self.about().map(|about| nanos(about.user_time) + nanos(about.system_time))
    }

    pub fn is_asleep(self) -> Option<bool> {
        Some(matches!(self.about()?.run_state, libc::TH_STATE_WAITING | libc::TH_STATE_UNINTERRUPTIBLE))
    }

    /// What `look` makes of its registers, if it stays blocked meanwhile. The kernel does not name the call.
    pub fn while_blocked<T>(self, look: impl FnOnce(Registers) -> T) -> Option<(Option<&'static str>, T)> {
        let registers = self.is_asleep()?.then(|| self.registers())??;
        let seen = look(registers);
        (self.registers()? == registers).then_some((None, seen))
    }

    fn registers(self) -> Option<Registers> {
        let (flavor, _, [pc, sp, fp]) = STATE;
        let mut state = [0usize; STATE.1];
        let mut count = (size_of_val(&state) / size_of::<u32>()) as u32;
        // SAFETY: the state has that many words. The kernel checks the port.
        let result =
            unsafe { thread_get_state(self.id() as _, flavor, state.as_mut_ptr().cast(), &mut count) };
        (result == 0).then_some(Registers { pc: state[pc], sp: state[sp], fp: Some(state[fp]) })
    }
}
