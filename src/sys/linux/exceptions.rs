//! The state of C++ exception handling, which the C++ runtime keeps for each OS thread.
//!
//! weft does not link to that runtime. If the program does, a weak reference finds it. If it comes later, with a
//! plug-in, it is found at the first switch after a thread has used it: until then each switch watches the
//! loader's record of this OS thread's thread-local storage, which that use must change.

use super::image;
use crate::sys::os_thread;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::{cell::Cell, mem, ops::ControlFlow, ptr};

/// As the Itanium ABI lays it out.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ExceptionState {
    caught: usize,
    uncaught: u32,
}

type Getter = extern "C" fn() -> *mut ExceptionState;

// A weak reference is null in a program without a C++ runtime, and does not pull one in.
std::arch::global_asm!(
    ".weak __cxa_get_globals",
    ".pushsection .data.rel.ro.weft_cxa_get_globals,\"aw\"",
    ".balign 8",
    ".globl weft_cxa_get_globals",
    ".hidden weft_cxa_get_globals",
    "weft_cxa_get_globals:",
    ".quad __cxa_get_globals",
    ".popsection",
);

static FOUND_LATE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Null if no C++ runtime is known.
fn own_state() -> *mut ExceptionState {
    unsafe extern "C" {
        safe static weft_cxa_get_globals: Option<Getter>;
    }
    // SAFETY: it is null or `__cxa_get_globals`, in a library that `adopt` keeps loaded.
    let late = unsafe { mem::transmute::<*mut c_void, Option<Getter>>(FOUND_LATE.load(SeqCst)) };
    weft_cxa_get_globals.or(late).map_or(ptr::null_mut(), |get| get())
}

/// The way to one OS thread's state. Only the OS thread that called [`Self::attach`] may use it.
pub struct Exceptions {
    state: Cell<*mut ExceptionState>,
    /// The loader's number for a C++ runtime that this OS thread has not used yet, or 0.
    module: Cell<usize>,
    seen: Cell<usize>,
}

impl Exceptions {
    pub fn new() -> Self {
        Self { state: Cell::new(ptr::null_mut()), module: Cell::new(0), seen: Cell::new(AT_START) }
    }

    pub fn attach(&self) {
        self.state.set(own_state());
        self.module.set(0);
        self.seen.set(AT_START);
    }

    /// It may change `errno`.
    #[inline(always)]
    pub fn read(&self) -> ExceptionState {
        if self.state.get().is_null() && storage_mark(self.module.get()) != self.seen.get() {
            self.search();
        }
        // SAFETY: the pointer is null or to this OS thread's state.
        unsafe { self.state.get().as_ref() }.copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn write(&self, saved: ExceptionState) {
        if self.state.get().is_null() {
            if saved == ExceptionState::default() {
                return;
            }
            self.search();
        }
        // SAFETY: a state that is not empty was read from a runtime, which `search` has therefore found.
        unsafe { self.state.get().write(saved) };
    }

    #[cold]
    #[inline(never)]
    fn search(&self) {
        if own_state().is_null() {
            let runtime = loaded_runtime();
            if let Some((name, getter)) = runtime.used {
                adopt(name, getter);
            }
            self.module.set(runtime.module);
            self.seen.set(storage_mark(runtime.module));
        }
        self.state.set(own_state());
    }
}

#[derive(Default)]
struct Loaded {
    module: usize,
    /// Its name and its [`Getter`], if the calling OS thread has used its thread-local storage.
    used: Option<(&'static CStr, usize)>,
}

fn loaded_runtime() -> Loaded {
    let mut found = Loaded::default();
    image::visit_images(|image| {
        // SAFETY: the loader gives each image a name.
        let path = unsafe { CStr::from_ptr(image.0.dlpi_name) }.to_bytes();
        let file = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let known = [c"libstdc++.so.6", c"libc++abi.so.1"];
        let Some(name) = known.into_iter().find(|name| file.starts_with(name.to_bytes())) else {
            return ControlFlow::Continue(());
        };
        let used =
            (!image.0.dlpi_tls_data.is_null()).then_some(name).zip(image.function(c"__cxa_get_globals"));
        found = Loaded { module: image.0.dlpi_tls_modid, used };
        ControlFlow::Break(())
    });
    found
}

fn adopt(name: &'static CStr, getter: usize) {
    if FOUND_LATE.swap(getter as *mut c_void, SeqCst).is_null() {
        // SAFETY: this loads nothing. The handle is never closed, so the library stays.
        let keep = move || _ = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        // `dlopen` waits for any constructor that is running, and that may be waiting for the caller.
        if os_thread::start("weft-loader".into(), keep).is_err() {
            keep();
        }
    }
}

/// [`storage_mark`] in a process that has loaded no thread-local storage since it started.
const AT_START: usize = 1;

/// Changes when the calling OS thread first uses the storage of a newly loaded library, or that of `module`.
#[cfg(target_env = "gnu")]
#[inline(always)]
fn storage_mark(module: usize) -> usize {
    // SAFETY: a word of glibc's thread control block points into the dynamic thread vector, whose
    // entries are two words. Entry -1 holds its length, 0 its generation, and the others each module's storage.
    unsafe {
        let vector: *const [usize; 2];
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:[8]", out(reg) vector, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {0}, tpidr_el0", "ldr {0}, [{0}]", out(reg) vector, options(nostack, readonly));
        let is_listed = module != 0 && module <= (*vector.sub(1))[0];
        (*vector)[0].wrapping_add(if is_listed { (*vector.add(module))[0] } else { 0 })
    }
}

#[cfg(not(target_env = "gnu"))]
fn storage_mark(_: usize) -> usize {
    AT_START
}
