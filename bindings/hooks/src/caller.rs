//! Recognizing the two kinds of code that must keep their OS thread to themselves: signal handlers, which may
//! have interrupted anything, and memory allocators. Also, which loaded file an address is in.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::{ops::Range, sync::OnceLock};

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        state: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: &mut c_int) -> usize;
}

/// Whether a signal has interrupted any of the caller's frames.
fn has_interrupted_frame() -> bool {
    unsafe extern "C" fn visit(frame: *mut c_void, was_interrupted: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame, and the pointer that it was given.
        unsafe {
            let was_interrupted = &mut *was_interrupted.cast();
            _Unwind_GetIPInfo(frame, was_interrupted);
            *was_interrupted
        }
    }
    let mut was_interrupted: c_int = 0;
    // SAFETY: `visit` takes this kind of state, and ends the walk by returning anything but 0.
    unsafe { _Unwind_Backtrace(visit, (&raw mut was_interrupted).cast()) };
    was_interrupted != 0
}

/// A handler runs with its signal blocked, so the stack is searched only when the mask has changed.
#[inline(never)]
pub fn is_signal_handler() -> bool {
    thread_local!(static USUAL_MASK: Cell<u64> = const { Cell::new(0) });
    let mut mask = 0u64;
    // SAFETY: it only fills in the kernel's set, which has that size.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_BLOCK, 0usize, &raw mut mask, size_of::<u64>())
    };
    if mask == 0 || mask == USUAL_MASK.get() {
        return false;
    }
    let found = has_interrupted_frame();
    if !found {
        USUAL_MASK.set(mask);
    }
    found
}

/// Where code is. It is found at load, because the holder of the loader's lock may be waiting for the allocator.
struct Layout {
    /// Empty if `malloc` is the C library's, whose own calls are not hooked.
    allocator: Range<usize>,
    hooks: Range<usize>,
    is_allocator_in_program: bool,
}

static LAYOUT: OnceLock<Layout> = OnceLock::new();

at_load!(|| {
    // SAFETY: the name is a C string, and the second call has no preconditions.
    let (malloc, program) =
        unsafe { (libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr()), libc::getauxval(libc::AT_PHDR)) };
    let range_around = |address| file_around(address).map_or(0..0, |file| file.range);
    let allocator = Some(range_around(malloc as usize))
        .filter(|file| !file.contains(&(libc::gnu_get_libc_version as *const () as usize)))
        .unwrap_or_default();
    let is_allocator_in_program = allocator.contains(&(program as usize));
    let hooks = range_around(file_around as *const () as usize);
    _ = LAYOUT.set(Layout { allocator, hooks, is_allocator_in_program });
});

struct File {
    range: Range<usize>,
    is_cpp_library: bool,
}

/// The loaded file that holds an address.
fn file_around(address: usize) -> Option<File> {
    type Search = (usize, Option<File>);
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, state: *mut c_void) -> c_int {
        // SAFETY: the loader describes a file, and passes the pointer that it was given.
        let (file, (address, found)) = unsafe { (&*file, &mut *state.cast::<Search>()) };
        // SAFETY: as above.
        let (segments, path) = unsafe {
            (
                std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()),
                CStr::from_ptr(file.dlpi_name),
            )
        };
        let loaded = || segments.iter().filter(|part| part.p_type == libc::PT_LOAD);
        let place = |offset: Option<u64>| file.dlpi_addr.wrapping_add(offset.unwrap_or(0)) as usize;
        let range = place(loaded().map(|part| part.p_vaddr).min())
            ..place(loaded().map(|part| part.p_vaddr + part.p_memsz).max());
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is_cpp_library = name.starts_with(b"libstdc++.so") || name.starts_with(b"libc++.so");
        *found = range.contains(address).then_some(File { range, is_cpp_library });
        found.is_some().into()
    }
    let mut search: Search = (address, None);
    // SAFETY: `visit` takes this kind of state.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

/// Whether the address is that of a variable with static storage.
pub fn is_static(address: usize) -> bool {
    file_around(address).is_some()
}

/// The address that a hook returns to.
#[derive(Clone, Copy)]
pub struct Site(pub usize);

impl Site {
    /// For a caller that may park whoever it is.
    pub const ANY: Self = Self(0);

    /// True also before this library's constructors have run.
    pub fn is_in_hooks(self) -> bool {
        LAYOUT.get().is_none_or(|layout| layout.hooks.contains(&self.0))
    }

    pub fn is_cpp_library(self) -> bool {
        file_around(self.0).is_some_and(|file| file.is_cpp_library)
    }

    /// Whether it is in a library that defines `malloc`.
    pub fn is_allocator(self) -> bool {
        LAYOUT.get().is_some_and(|layout| !layout.is_allocator_in_program) && self.may_be_allocator()
    }

    /// The same, but an allocator that is part of the program makes it true for all of the program.
    pub fn may_be_allocator(self) -> bool {
        LAYOUT.get().is_some_and(|layout| layout.allocator.contains(&self.0))
    }
}
