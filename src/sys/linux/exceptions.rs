//! The state of C++ exception handling, which the C++ runtime keeps for each OS thread.
//!
//! weft does not link to that runtime. If the program does, a weak reference finds it. If it comes later, with a
//! plug-in, it is found no later than the first switch after a thread has used it: until then each switch watches the
//! loader's record of thread-local [`storage`].

use super::{image, storage};
use crate::sys::os_thread;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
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
    tripwire: &'static AtomicUsize,
    /// The loader's number for a C++ runtime that this OS thread has not used yet, or 0.
    module: Cell<usize>,
    seen: Cell<usize>,
}

impl Exceptions {
    pub fn new() -> Self {
        let (state, module) = (Cell::new(ptr::null_mut()), Cell::new(0));
        Self { state, tripwire: storage::tripwire(), module, seen: Cell::new(storage::AT_START) }
    }

    pub fn attach(&self) {
        self.state.set(own_state());
        self.module.set(0);
        self.seen.set(storage::AT_START);
    }

    /// It may change `errno`.
    #[inline(always)]
    pub fn read(&self) -> ExceptionState {
        if self.state.get().is_null() && self.tripwire.load(Relaxed) != 0 {
            self.search_if_changed();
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

    #[inline(never)]
    fn search_if_changed(&self) {
        if storage::mark(self.module.get()) != self.seen.get() {
            self.search();
        }
    }

    #[cold]
    #[inline(never)]
    fn search(&self) {
        // What happens after this mark is left for the next search.
        self.seen.set(storage::mark(self.module.get()));
        if own_state().is_null()
            && let Some(runtime) = loaded_runtime()
        {
            if runtime.is_used || has_settled(&runtime) {
                adopt(runtime.name, runtime.getter);
            } else if self.module.replace(runtime.module) != runtime.module
                || storage::is_settled_by_new_threads()
            {
                // The mark has changed with the number, or there was no OS thread to be had.
                self.seen.set(0);
            }
        }
        self.state.set(own_state());
    }
}

struct Loaded {
    name: &'static CStr,
    /// The address of its [`Getter`], which must not be called while the loader is still setting it up.
    getter: usize,
    module: usize,
    /// Whether the calling OS thread is known to have used its thread-local storage.
    is_used: bool,
}

fn loaded_runtime() -> Option<Loaded> {
    let mut found = None;
    image::visit_images(|image| {
        // SAFETY: the loader gives each image a name.
        let path = unsafe { CStr::from_ptr(image.0.dlpi_name) }.to_bytes();
        let file = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let known = [c"libstdc++.so.6", c"libc++abi.so.1"];
        let Some(name) = known.into_iter().find(|name| file.starts_with(name.to_bytes())) else {
            return ControlFlow::Continue(());
        };
        let (module, is_used) = (image.0.dlpi_tls_modid, !image.0.dlpi_tls_data.is_null());
        found = image.symbol(c"__cxa_get_globals").map(|getter| Loaded { name, getter, module, is_used });
        ControlFlow::Break(())
    });
    found
}

/// Waits until the loader has set the runtime up, where that can be done. It does not wait for constructors.
fn has_settled(runtime: &Loaded) -> bool {
    storage::is_settled_by_new_threads()
        && os_thread::start("weft-loader".into(), || ()).is_ok()
        // A load that fails takes the library away again.
        && loaded_runtime().is_some_and(|now| now.getter == runtime.getter)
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
