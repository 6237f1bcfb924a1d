//! The state of C++ exception handling, which the system's one C++ runtime keeps for each OS thread.

use crate::sys::library;
use std::{cell::Cell, ffi::c_void, mem, ptr, sync::LazyLock};

/// As the Itanium ABI lays it out.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ExceptionState {
    caught: usize,
    uncaught: u32,
}

type Getter = extern "C" fn() -> *mut ExceptionState;

static GETTER: LazyLock<Option<Getter>> = LazyLock::new(|| {
    let runtime = ptr::NonNull::new(library::open(c"/usr/lib/libc++abi.dylib"))?;
    // SAFETY: the library is never closed, and the symbol is null or such a function.
    unsafe {
        mem::transmute::<*mut c_void, Option<Getter>>(library::find(runtime.as_ptr(), c"__cxa_get_globals"))
    }
});

/// The way to one OS thread's state. Only the OS thread that called [`Self::attach`] may use it.
pub struct Exceptions(Cell<*mut ExceptionState>);

impl Exceptions {
    pub fn new() -> Self {
        Self(Cell::new(ptr::null_mut()))
    }

    pub fn attach(&self) {
        self.0.set(GETTER.map_or(ptr::null_mut(), |get| get()));
    }

    #[inline(always)]
    pub fn read(&self) -> ExceptionState {
        // SAFETY: the pointer is null or to this OS thread's state.
        unsafe { self.0.get().as_ref() }.copied().unwrap_or_default()
    }

    #[inline(always)]
    pub fn write(&self, saved: ExceptionState) {
        // SAFETY: as in `read`.
        if let Some(state) = unsafe { self.0.get().as_mut() } {
            *state = saved;
        }
    }
}
