//! What the kernel tells of an OS thread.

pub use crate::sys::unix::os_thread::{AtExit, SignalMask, block_signals};
use crate::sys::{Errno, Result, clock::SECOND, os_thread::OsThread, unwind::Registers};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::{cell::Cell, ffi::CStr, io::Write as _, sync::OnceLock};

pub fn current_id() -> i32 {
    rustix::thread::gettid().as_raw_nonzero().get()
}

pub const LONGEST_NAME: usize = 15;

pub fn set_own_name(name: &CStr) {
    let _ = rustix::thread::set_name(name);
}

pub fn own_name() -> Option<String> {
    rustix::thread::name().ok()?.into_string().ok()
}

/// The CPUs that the first caller of [`keep_to`] had until then.
static USUAL_CPUS: OnceLock<CpuSet> = OnceLock::new();
thread_local!(static IS_KEPT: Cell<bool> = const { Cell::new(false) });

/// Lets the calling OS thread run only on these CPUs.
pub fn keep_to(cpus: &[usize]) -> Result {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| (cpu < CpuSet::MAX_CPU).then(|| set.set(cpu))).ok_or(Errno::INVAL)?;
    let _ = sched_getaffinity(None).map(|usual| _ = USUAL_CPUS.set(usual));
    IS_KEPT.set(true);
    Ok(sched_setaffinity(None, &set)?)
}

/// For an OS thread that the caller starts to run first. It would otherwise share the caller's [`keep_to`].
#[inline(never)]
pub fn undo_inherited_cpus() -> impl FnOnce() + Send {
    let usual = USUAL_CPUS.get().filter(|_| IS_KEPT.get());
    move || _ = usual.map(|usual| sched_setaffinity(None, usual))
}

/// The stack that the OS gave the calling OS thread.
pub fn stack_range() -> Result<std::ops::Range<usize>> {
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        let mut attributes = std::mem::zeroed();
        match libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) {
            0 => libc::pthread_attr_getstack(&attributes, &mut low, &mut size),
            code => return Err(Errno(code)),
        };
        libc::pthread_attr_destroy(&mut attributes);
    }
    Ok(low as usize..low as usize + size)
}

impl OsThread {
    pub fn cpu_time(self) -> Option<i64> {
        // The kernel's name for the clock of one thread's run time, which is what `pthread_getcpuclockid` gives.
        let clock = !self.id() << 3 | 6;
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then(|| time.tv_sec * SECOND + time.tv_nsec)
    }

    pub fn is_asleep(self) -> Option<bool> {
        let mut buffer = [0; 64];
        let stat = self.read("stat", &mut buffer)?;
        // The state follows the name, which is in brackets and may contain some.
        let state = stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2)?;
        Some(matches!(state, b'S' | b'D'))
    }

    /// The system call that it is blocked in, and what `look` makes of its registers, if it stays there meanwhile.
    pub fn while_blocked<T>(self, look: impl FnOnce(Registers) -> T) -> Option<(Option<&'static str>, T)> {
        let (mut buffer, mut again) = ([0; 256], [0; 256]);
        // The call's number and arguments, or -1 in a page fault, and then two registers. Or else "running".
        let line = self.read("syscall", &mut buffer)?;
        let mut fields = str::from_utf8(line).ok()?.split_whitespace();
        let call = fields.next()?.parse().ok().and_then(syscalls::Sysno::new).map(|call| call.name());
        let mut register = || usize::from_str_radix(fields.next_back()?.strip_prefix("0x")?, 16).ok();
        let registers = Registers { pc: register()?, sp: register()?, fp: None };
        // Under an emulator, the number and the registers are the emulator's.
        #[cfg(target_arch = "aarch64")]
        if call.is_some() && !follows_system_call(registers.pc) {
            return None;
        }
        let seen = look(registers);
        (self.read("syscall", &mut again)? == line).then_some((call, seen))
    }

    fn read<'a>(self, file: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let mut path = [0; 64];
        write!(&mut path[..], "/proc/self/task/{}/{file}", self.id()).ok()?;
        super::procfs::read_small(CStr::from_bytes_until_nul(&path).ok()?, buffer)
    }
}

#[cfg(target_arch = "aarch64")]
fn follows_system_call(pc: usize) -> bool {
    const SVC: [u8; 4] = 0xd400_0001u32.to_le_bytes();
    crate::sys::peek::array(pc.wrapping_sub(SVC.len())) == Some(SVC)
}
