//! What the kernel tells of an OS thread.

pub use super::thread_end::{AtExit, Local};
use super::{check, library::loaded_symbol};
use crate::sys::{Errno, Result, os_thread::OsThread, unwind::Registers};
use std::ffi::CStr;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::LazyLock;
use std::{ops::Range, ptr};
use windows_sys::Wdk::System::Threading::NtQueryInformationThread;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, CONTEXT_INTEGER_AMD64, GetThreadContext,
};
use windows_sys::Win32::System::Threading as threading;
use windows_sys::Win32::System::WindowsProgramming::SYSTEM_THREAD_INFORMATION;

pub fn current_id() -> i32 {
    // SAFETY: the call has no preconditions.
    unsafe { threading::GetCurrentThreadId() as i32 }
}

pub fn own_name() -> Option<String> {
    std::thread::current().name().map(String::from)
}

/// Lets the calling OS thread run only on these CPUs of its processor group.
pub fn keep_to(cpus: &[usize]) -> Result {
    let with = |mask, &cpu: &usize| Some(mask | 1usize.checked_shl(cpu.try_into().ok()?)?);
    let mask = cpus.iter().try_fold(0, with).ok_or(Errno::INVAL)?;
    // SAFETY: the call has no preconditions.
    check((unsafe { threading::SetThreadAffinityMask(threading::GetCurrentThread(), mask) } != 0).into())
}

/// The stack that the OS gave the calling OS thread.
pub fn stack_range() -> Result<Range<usize>> {
    let (mut low, mut high) = (0, 0);
    // SAFETY: both are writable.
    unsafe { threading::GetCurrentThreadStackLimits(&mut low, &mut high) };
    Ok(low..high)
}

/// Windows has no signals to block.
pub fn block_signals() {}

pub struct SignalMask;

impl SignalMask {
    pub fn current() -> Self {
        Self
    }

    pub fn apply(&self) {}
}

impl OsThread {
    fn open(self) -> Option<OwnedHandle> {
        use threading::{THREAD_GET_CONTEXT, THREAD_QUERY_INFORMATION, THREAD_SUSPEND_RESUME};
        let rights = THREAD_QUERY_INFORMATION | THREAD_GET_CONTEXT | THREAD_SUSPEND_RESUME;
        // SAFETY: the new handle is nobody else's. The id may have passed to another process's thread.
        unsafe {
            let handle = ptr::NonNull::new(threading::OpenThread(rights, 0, self.id() as u32))?.as_ptr();
            let owned = OwnedHandle::from_raw_handle(handle);
            (threading::GetProcessIdOfThread(handle) == std::process::id()).then_some(owned)
        }
    }

    /// It advances once per tick of the system's clock.
    pub fn cpu_time(self) -> Option<i64> {
        let (handle, [mut start, mut end, mut kernel, mut user]) = (self.open()?, [FILETIME::default(); 4]);
        // SAFETY: the times are writable.
        let known = unsafe {
            threading::GetThreadTimes(handle.as_raw_handle(), &mut start, &mut end, &mut kernel, &mut user)
        };
        let nanos =
            |time: FILETIME| (i64::from(time.dwHighDateTime) << 32 | i64::from(time.dwLowDateTime)) * 100;
        (known != 0).then(|| nanos(kernel) + nanos(user))
    }

    pub fn is_asleep(self) -> Option<bool> {
        const SYSTEM_INFORMATION: i32 = 40;
        const WAITING: u32 = 5;
        let (handle, mut answer) = (self.open()?, SYSTEM_THREAD_INFORMATION::default());
        let (place, len) = ((&raw mut answer).cast(), size_of_val(&answer) as u32);
        // SAFETY: the answer is writable for that length.
        match unsafe {
            NtQueryInformationThread(handle.as_raw_handle(), SYSTEM_INFORMATION, place, len, ptr::null_mut())
        } {
            0 => Some(answer.ThreadState == WAITING),
            // Wine does not tell.
            _ => Some(waiting_call(self.registers()?.pc).is_some()),
        }
    }

    /// The system call that it is blocked in, and what `look` makes of its registers, if it stays there meanwhile.
    pub fn while_blocked<T>(self, look: impl FnOnce(Registers) -> T) -> Option<(Option<&'static str>, T)> {
        let registers = self.is_asleep()?.then(|| self.registers())??;
        let seen = look(registers);
        (self.registers()? == registers).then(|| (waiting_call(registers.pc), seen))
    }

    /// This stops the OS thread for a moment, which ends none of its waits.
    fn registers(self) -> Option<Registers> {
        #[repr(align(16))]
        struct Aligned(CONTEXT);
        let handle = self.open().filter(|_| self != Self::current())?;
        let wanted = CONTEXT_CONTROL_AMD64 | CONTEXT_INTEGER_AMD64;
        let Aligned(context) = &mut Aligned(CONTEXT { ContextFlags: wanted, ..Default::default() });
        // SAFETY: the context is writable. Nothing here takes a lock that the stopped thread may hold.
        unsafe {
            if threading::SuspendThread(handle.as_raw_handle()) == u32::MAX {
                return None;
            }
            let is_known = GetThreadContext(handle.as_raw_handle(), context) != 0;
            threading::ResumeThread(handle.as_raw_handle());
            let (pc, sp, fp) = (context.Rip as usize, context.Rsp as usize, Some(context.Rbp as usize));
            is_known.then_some(Registers { pc, sp, fp })
        }
    }
}

/// The system call whose stub holds `pc`, if it is one that waits.
fn waiting_call(pc: usize) -> Option<&'static str> {
    const STUB_BYTES: usize = 32;
    const NAMES: [&CStr; 13] = [
        c"NtDelayExecution",
        c"NtDeviceIoControlFile",
        c"NtFlushBuffersFile",
        c"NtFsControlFile",
        c"NtLockFile",
        c"NtReadFile",
        c"NtRemoveIoCompletion",
        c"NtRemoveIoCompletionEx",
        c"NtSignalAndWaitForSingleObject",
        c"NtWaitForAlertByThreadId",
        c"NtWaitForMultipleObjects",
        c"NtWaitForSingleObject",
        c"NtWriteFile",
    ];
    static STUBS: LazyLock<[usize; NAMES.len()]> = LazyLock::new(|| {
        NAMES.map(|name| loaded_symbol(c"ntdll.dll", name).map_or(0, |stub| stub.addr().get()))
    });
    NAMES[STUBS.iter().position(|&stub| (stub..stub + STUB_BYTES).contains(&pc))?].to_str().ok()
}
