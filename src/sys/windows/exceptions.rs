//! The state of C++ exception handling, which each C++ runtime keeps for each OS thread.
//!
//! GCC's and Microsoft's runtimes are found if they are DLLs, and are loaded when a carrier is made. Asking the loader
//! is too slow for each run of a hosted runtime.

use super::library::loaded_symbol;
use std::{cell::Cell, ffi::CStr, mem, ptr, sync::OnceLock};

/// A function that gives the address of the calling OS thread's copy of something.
struct Getter(&'static CStr, &'static CStr, OnceLock<extern "C" fn() -> *mut usize>);

impl Getter {
    const fn new(library: &'static CStr, symbol: &'static CStr) -> Self {
        Self(library, symbol, OnceLock::new())
    }

    fn search(&self) {
        if let Some(address) = self.2.get().is_none().then(|| loaded_symbol(self.0, self.1)).flatten() {
            // SAFETY: each of the functions below has this signature.
            self.2.get_or_init(|| unsafe { mem::transmute(address) });
        }
    }

    /// Null if the library has not been found.
    fn call(&self) -> *mut usize {
        self.2.get().map_or(ptr::null_mut(), |get| get())
    }
}

static GCC: Getter = Getter::new(c"libstdc++-6.dll", c"__cxa_get_globals");
static CURRENT: Getter = Getter::new(c"vcruntime140.dll", c"__current_exception");
static CONTEXT: Getter = Getter::new(c"vcruntime140.dll", c"__current_exception_context");
static THROWING: Getter = Getter::new(c"vcruntime140.dll", c"__processing_throw");

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ExceptionState {
    caught: [usize; 3],
    uncaught: [u32; 2],
}

/// The way to one OS thread's state. Only the OS thread that called [`Self::attach`] may use it.
#[derive(Default)]
pub struct Exceptions {
    /// These are null where a runtime is missing.
    caught: Cell<[*mut usize; 3]>,
    uncaught: Cell<[*mut u32; 2]>,
}

impl Exceptions {
    pub fn new() -> Self {
        [&GCC, &CURRENT, &CONTEXT, &THROWING].into_iter().for_each(Getter::search);
        Self::default()
    }

    pub fn attach(&self) {
        let gcc = GCC.call();
        self.caught.set([gcc, CURRENT.call(), CONTEXT.call()]);
        self.uncaught
            .set([if gcc.is_null() { gcc } else { gcc.wrapping_add(1) }.cast(), THROWING.call().cast()]);
    }

    #[inline(always)]
    pub fn read(&self) -> ExceptionState {
        // SAFETY: each pointer is null or to this OS thread's state.
        unsafe {
            ExceptionState {
                caught: self.caught.get().map(|place| place.as_ref().copied().unwrap_or(0)),
                uncaught: self.uncaught.get().map(|place| place.as_ref().copied().unwrap_or(0)),
            }
        }
    }

    #[inline(always)]
    pub fn write(&self, saved: ExceptionState) {
        if saved != self.read() {
            self.replace(saved);
        }
    }

    #[cold]
    fn replace(&self, saved: ExceptionState) {
        // The state may come from a carrier that started later, and knows of another runtime.
        self.attach();
        // SAFETY: as in `read`.
        unsafe {
            store(self.caught.get(), saved.caught);
            store(self.uncaught.get(), saved.uncaught);
        }
    }
}

/// # Safety
/// Each place is null or writable.
unsafe fn store<T, const N: usize>(places: [*mut T; N], values: [T; N]) {
    for (place, value) in places.into_iter().zip(values).filter(|(place, _)| !place.is_null()) {
        // SAFETY: the caller's promise.
        unsafe { place.write(value) };
    }
}
