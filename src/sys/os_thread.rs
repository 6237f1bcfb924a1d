//! Starting OS threads, and looking at one from another without disturbing it.

use super::{Errno, Result, clock::SECOND, sanitizer, unwind::Registers};
use std::ffi::{CStr, c_void};
use std::io::Write as _;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::thread::{Builder, JoinHandle};

pub fn start(name: String, main: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    Builder::new().name(name).spawn(main).map_err(|_| Errno::AGAIN)
}

/// A function that OS threads can ask to have called when they end. `exit` does not call it.
pub struct AtExit {
    function: unsafe extern "C" fn(*mut c_void),
    /// One more than the key, or 0. A lock here could be left held by a `fork`.
    key: AtomicU64,
}

impl AtExit {
    pub const fn new(function: unsafe extern "C" fn(*mut c_void)) -> Self {
        Self { function, key: AtomicU64::new(0) }
    }

    /// `argument` is not null.
    pub fn request(&self, argument: *const c_void) -> Result {
        let check = |code| if code == 0 { Ok(()) } else { Err(Errno(code)) };
        // SAFETY: the library is never unloaded, and only a key that was never shared is deleted.
        unsafe {
            if self.key.load(SeqCst) == 0 {
                let mut key = 0;
                check(libc::pthread_key_create(&mut key, Some(self.function)))?;
                if self.key.compare_exchange(0, key as u64 + 1, SeqCst, SeqCst).is_err() {
                    libc::pthread_key_delete(key);
                }
            }
            check(libc::pthread_setspecific((self.key.load(SeqCst) - 1) as libc::pthread_key_t, argument))
        }
    }
}

/// Runs one of weft's own chores on a new OS thread, and waits for it.
pub fn run<T: Send>(name: String, work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let helper = Builder::new().name(name).spawn_scoped(scope, || {
            block_signals();
            sanitizer::unseen(work)
        });
        helper.ok().and_then(|helper| helper.join().ok()).ok_or(Errno::AGAIN)
    })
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

/// Keeps the program's signals away from the calling OS thread.
pub fn block_signals() {
    // SAFETY: `sigfillset` initializes the set.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
    }
}

/// The signals that an OS thread has blocked.
pub struct SignalMask(libc::sigset_t);

impl SignalMask {
    pub fn current() -> Self {
        // SAFETY: a zeroed set is valid, and the call only fills it in.
        unsafe {
            let mut mask = std::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut mask);
            Self(mask)
        }
    }

    pub fn apply(&self) {
        // SAFETY: the set is initialized.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

/// While it lives, the calling OS thread sleeps only because another, which it needs, is waiting for a CPU.
pub struct HeldUp(i32);

impl HeldUp {
    #[cfg_attr(loom, allow(dead_code))]
    pub fn begin() -> Self {
        let id = rustix::thread::gettid().as_raw_nonzero().get();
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

/// An OS thread of this process. Its methods answer `None` once it has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OsThread {
    id: i32,
    cpu_clock: libc::clockid_t,
}

impl OsThread {
    pub fn current() -> Self {
        let mut cpu_clock = 0;
        // SAFETY: the calling thread is alive, and `cpu_clock` is writable.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut cpu_clock) };
        Self { id: rustix::thread::gettid().as_raw_nonzero().get(), cpu_clock }
    }

    pub fn cpu_time(self) -> Option<i64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        (unsafe { libc::clock_gettime(self.cpu_clock, &mut time) } == 0)
            .then(|| time.tv_sec * SECOND + time.tv_nsec)
    }

    /// Whether it has a CPU or waits for one, rather than for an event. Being [`HeldUp`] is waiting for one.
    pub fn is_runnable(self) -> Option<bool> {
        let is_held_up = || HeldUp::mark(self.id).load(Relaxed) == self.id;
        if is_held_up() {
            return Some(true);
        }
        let mut buffer = [0; 64];
        let stat = self.read("stat", &mut buffer)?;
        // The state follows the name, which is in brackets and may contain some.
        let state = stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2)?;
        Some(!matches!(state, b'S' | b'D') || is_held_up())
    }

    /// The system call that it is blocked in, and what `look` makes of its registers, if it stays there meanwhile.
    pub fn while_blocked<T>(self, look: impl FnOnce(Registers) -> T) -> Option<(Option<&'static str>, T)> {
        let (mut buffer, mut again) = ([0; 256], [0; 256]);
        // The call's number and arguments, or -1 in a page fault, and then two registers. Or else "running".
        let line = self.read("syscall", &mut buffer)?;
        let mut fields = str::from_utf8(line).ok()?.split_whitespace();
        let call = fields.next()?.parse().ok().and_then(syscalls::Sysno::new).map(|call| call.name());
        let mut register = || usize::from_str_radix(fields.next_back()?.strip_prefix("0x")?, 16).ok();
        let seen = look(Registers { pc: register()?, sp: register()?, fp: None });
        (self.read("syscall", &mut again)? == line).then_some((call, seen))
    }

    fn read<'a>(self, file: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let mut path = [0; 64];
        write!(&mut path[..], "/proc/self/task/{}/{file}", self.id).ok()?;
        super::process::read_small(CStr::from_bytes_until_nul(&path).ok()?, buffer)
    }
}
