//! Recognizing the two kinds of code that must keep their OS thread to themselves: signal handlers, which may
//! have interrupted anything, and memory allocators.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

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

/// The [file](file_of) that defines `malloc`, or 0 if that is the C library, whose own calls are not hooked.
static ALLOCATOR: AtomicUsize = AtomicUsize::new(0);

at_load!(|| {
    // SAFETY: the name is a C string.
    let allocator = file_of(unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr()) } as usize);
    if allocator != file_of(libc::gnu_get_libc_version as *const () as usize) {
        ALLOCATOR.store(allocator, Relaxed);
    }
});

/// The address of its program headers. Unlike `dladdr`, it does not wait for a `dlopen`, which may itself be waiting for the allocator.
fn file_of(address: usize) -> usize {
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, state: *mut c_void) -> c_int {
        // SAFETY: the loader describes a file, and passes the pointer that it was given.
        let (file, [address, found]) = unsafe { (&*file, &mut *state.cast::<[usize; 2]>()) };
        // SAFETY: as above.
        let segments = unsafe { std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()) };
        let offset = (*address as u64).wrapping_sub(file.dlpi_addr);
        let holds = |part: &libc::Elf64_Phdr| {
            part.p_type == libc::PT_LOAD && offset.wrapping_sub(part.p_vaddr) < part.p_memsz
        };
        if segments.iter().any(holds) {
            *found = file.dlpi_phdr as usize;
        }
        (*found != 0).into()
    }
    let mut state = [address, 0];
    // SAFETY: `visit` takes this kind of state.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut state).cast()) };
    state[1]
}

/// Whether the hook was called from a library that defines `malloc`.
pub fn is_allocator() -> bool {
    // SAFETY: it has no preconditions.
    let program = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
    ALLOCATOR.load(Relaxed) != program && may_be_allocator()
}

/// The same, but an allocator that is part of the program makes it true for all of the program.
pub fn may_be_allocator() -> bool {
    let allocator = ALLOCATOR.load(Relaxed);
    if allocator == 0 {
        return false;
    }
    let hooks = file_of(file_of as *const () as usize);
    let mut file = hooks;
    walk_stack(&mut |address, _| {
        file = file_of(address);
        if file == hooks { Continue(()) } else { Break(()) }
    });
    file == allocator
}
