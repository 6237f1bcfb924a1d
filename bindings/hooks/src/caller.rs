//! Recognizing the two kinds of code that must keep their OS thread to themselves: signal handlers, which may
//! have interrupted anything, and memory allocators.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::ControlFlow::{self, Break, Continue};
use std::{ops::Range, sync::OnceLock};

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        state: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: &mut c_int) -> usize;
}

type Visitor<'a> = &'a mut dyn FnMut(usize, bool) -> ControlFlow<()>;

/// Gives each frame's address, innermost first, and whether a signal interrupted it.
fn walk_stack(mut visitor: Visitor) {
    unsafe extern "C" fn visit(frame: *mut c_void, visitor: *mut c_void) -> c_int {
        let mut was_interrupted = 0;
        // SAFETY: the unwinder passes a frame, and the pointer that it was given.
        unsafe {
            let address = _Unwind_GetIPInfo(frame, &mut was_interrupted);
            (*visitor.cast::<Visitor>())(address, was_interrupted != 0).is_break().into()
        }
    }
    // SAFETY: `visit` takes this kind of state.
    unsafe { _Unwind_Backtrace(visit, (&raw mut visitor).cast()) };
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
    let mut found = false;
    walk_stack(&mut |_, was_interrupted| {
        found = was_interrupted;
        if found { Break(()) } else { Continue(()) }
    });
    if !found {
        USUAL_MASK.set(mask);
    }
    found
}

/// Where code is. It is found at load, because the holder of the loader's lock may be waiting for the allocator.
struct Layout {
    allocator: Range<usize>,
    hooks: Range<usize>,
    is_allocator_in_program: bool,
}

/// Not set if `malloc` is the C library's, whose own calls are not hooked.
static LAYOUT: OnceLock<Layout> = OnceLock::new();

at_load!(|| {
    // SAFETY: the name is a C string, and the second call has no preconditions.
    let (malloc, program) =
        unsafe { (libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr()), libc::getauxval(libc::AT_PHDR)) };
    let allocator = file_around(malloc as usize);
    if allocator != file_around(libc::gnu_get_libc_version as *const () as usize) {
        let is_allocator_in_program = allocator.contains(&(program as usize));
        let hooks = file_around(file_around as *const () as usize);
        _ = LAYOUT.set(Layout { allocator, hooks, is_allocator_in_program });
    }
});

/// The addresses of the loaded file that holds this one.
fn file_around(address: usize) -> Range<usize> {
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, state: *mut c_void) -> c_int {
        // SAFETY: the loader describes a file, and passes the pointer that it was given.
        let (file, found) = unsafe { (&*file, &mut *state.cast::<Range<usize>>()) };
        // SAFETY: as above.
        let segments = unsafe { std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()) };
        let loaded = || segments.iter().filter(|part| part.p_type == libc::PT_LOAD);
        let place = |offset: Option<u64>| file.dlpi_addr.wrapping_add(offset.unwrap_or(0)) as usize;
        let whole = place(loaded().map(|part| part.p_vaddr).min())
            ..place(loaded().map(|part| part.p_vaddr + part.p_memsz).max());
        let holds = whole.contains(&found.start);
        if holds {
            *found = whole;
        }
        holds.into()
    }
    let mut found = address..address;
    // SAFETY: `visit` takes this kind of state.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// Whether the hook was called from a library that defines `malloc`.
pub fn is_allocator() -> bool {
    LAYOUT.get().is_some_and(|layout| !layout.is_allocator_in_program) && may_be_allocator()
}

/// The same, but an allocator that is part of the program makes it true for all of the program.
pub fn may_be_allocator() -> bool {
    let Some(layout) = LAYOUT.get() else { return false };
    let mut caller = 0;
    walk_stack(&mut |address, _| {
        caller = address;
        if layout.hooks.contains(&address) { Continue(()) } else { Break(()) }
    });
    layout.allocator.contains(&caller)
}
