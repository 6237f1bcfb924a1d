//! Telling the sanitizers about stacks and synchronization that they cannot see.
//!
//! Their entry points are weak references, which are null in a program that was built without them. So one build
//! of weft serves both.

use std::ffi::{c_char, c_int, c_uint};
use std::{cell::Cell, ops::Range};

#[cfg(target_os = "linux")]
use super::os::{image::visit_thread_locals, memory::map_anew};
#[cfg(not(target_os = "linux"))]
fn visit_thread_locals(_: impl FnMut(Range<usize>)) {}
#[cfg(not(target_os = "linux"))]
unsafe fn map_anew(_: Range<usize>) {}

/// Weak references are ELF's, and so the sanitizers are told only on Linux.
#[cfg(not(target_os = "linux"))]
macro_rules! weak {
    ($($slot:ident = $symbol:literal: $type:ty;)*) => {
        $(#[allow(non_upper_case_globals)] const $slot: Option<$type> = None;)*
    };
}

#[cfg(target_os = "linux")]
macro_rules! weak {
    ($($slot:ident = $symbol:literal: $type:ty;)*) => {
        std::arch::global_asm!(
            ".pushsection .data.rel.ro.weft_sanitizer,\"aw\"",
            ".balign 8",
            $(
                concat!(".weak ", $symbol),
                concat!(".globl ", stringify!($slot)),
                concat!(".hidden ", stringify!($slot)),
                concat!(stringify!($slot), ": .quad ", $symbol),
            )*
            ".popsection",
        );
        unsafe extern "C" {
            $(safe static $slot: Option<$type>;)*
        }
    };
}

// None of these touches the memory whose address it is given, except through a reference.
weak! {
    weft_asan_depart = "__sanitizer_start_switch_fiber": extern "C" fn(Option<&mut usize>, usize, usize);
    weft_asan_arrive = "__sanitizer_finish_switch_fiber": extern "C" fn(usize, &mut usize, &mut usize);
    weft_lsan_add_root = "__lsan_register_root_region": extern "C" fn(usize, usize);
    weft_lsan_remove_root = "__lsan_unregister_root_region": extern "C" fn(usize, usize);
    weft_tsan_current = "__tsan_get_current_fiber": extern "C" fn() -> usize;
    weft_tsan_create = "__tsan_create_fiber": extern "C" fn(c_uint) -> usize;
    weft_tsan_destroy = "__tsan_destroy_fiber": extern "C" fn(usize);
    weft_tsan_switch = "__tsan_switch_to_fiber": extern "C" fn(usize, c_uint);
    weft_tsan_name = "__tsan_set_fiber_name": extern "C" fn(usize, *const c_char);
    weft_tsan_acquire = "__tsan_acquire": extern "C" fn(usize);
    weft_tsan_release = "__tsan_release": extern "C" fn(usize);
    weft_tsan_ignore = "AnnotateIgnoreWritesBegin": extern "C" fn(*const c_char, c_int);
    weft_tsan_heed = "AnnotateIgnoreWritesEnd": extern "C" fn(*const c_char, c_int);
    weft_tsan_benign = "AnnotateBenignRaceSized": extern "C" fn(*const c_char, c_int, usize, usize, *const c_char);
}

/// Threads that merely share a carrier are not ordered, so a race between them is found on one carrier too.
const WITHOUT_ORDER: c_uint = 1;

/// Whether a sanitizer has to be told of each switch.
pub fn follows_switches() -> bool {
    weft_asan_depart.is_some() || weft_lsan_add_root.is_some() || finds_races()
}

#[inline(always)]
pub fn finds_races() -> bool {
    weft_tsan_switch.is_some()
}

/// What the caller has done so far happens before any later [`acquire`] of the same object.
#[inline(always)]
pub fn release<T>(object: *const T) {
    if let Some(release) = weft_tsan_release {
        call_seldom(release, object as usize);
    }
}

#[inline(always)]
pub fn acquire<T>(object: *const T) {
    if let Some(acquire) = weft_tsan_acquire {
        call_seldom(acquire, object as usize);
    }
}

#[cold]
#[inline(never)]
fn call_seldom(function: extern "C" fn(usize), address: usize) {
    function(address);
}

/// Hides `f` from ThreadSanitizer, which sees weft's calls of `memcpy` and `free` but not the locks around them.
#[inline]
pub fn unseen<R>(f: impl FnOnce() -> R) -> R {
    let Some((ignore, heed)) = weft_tsan_ignore.zip(weft_tsan_heed).filter(|_| finds_races()) else {
        return f();
    };
    ignore(c"weft".as_ptr(), 0);
    let result = f();
    heed(c"weft".as_ptr(), 0);
    result
}

/// Has the leak checker look for pointers in memory that does not come from `malloc`.
pub fn add_root(range: Range<usize>) {
    weft_lsan_add_root.inspect(|add| add(range.start, range.len()));
}

fn remove_root(range: Range<usize>) {
    weft_lsan_remove_root.inspect(|remove| remove(range.start, range.len()));
}

/// What the sanitizers know of a suspended stack.
#[derive(Clone, Copy, Default)]
pub struct Fiber {
    fake_stack: usize,
    clocks: usize,
}

/// What they know of one carrier's own stack. It is for that carrier's OS thread alone.
#[derive(Default)]
pub struct Home {
    clocks: Cell<usize>,
    stack: Cell<(usize, usize)>,
    just_left: Cell<bool>,
    /// The OS thread whose thread-locals are known.
    introduced: Cell<usize>,
}

impl Home {
    /// Precedes a switch to `stack`, or else to the carrier's own. [`Self::arrive`] follows when the caller is back.
    pub fn depart(&self, from_home: bool, stack: Option<Range<usize>>) -> Fiber {
        let mut fiber = Fiber { fake_stack: 0, clocks: weft_tsan_current.map_or(0, |current| current()) };
        self.just_left.set(from_home);
        if from_home {
            self.clocks.set(fiber.clocks);
            self.introduce();
        } else {
            // Another carrier may resume the caller before this one has arrived anywhere.
            switch_clocks(self.clocks.get());
        }
        let (start, len) = stack.map_or(self.stack.get(), |stack| (stack.start, stack.len()));
        weft_asan_depart.inspect(|depart| depart(Some(&mut fiber.fake_stack), start, len));
        fiber
    }

    pub fn arrive(&self, fiber: Fiber) {
        let mut left = (0, 0);
        weft_asan_arrive.inspect(|arrive| arrive(fiber.fake_stack, &mut left.0, &mut left.1));
        if self.just_left.take() && self.stack.get() != left {
            self.forget_stack();
            self.stack.set(left);
            add_root(left.0..left.0 + left.1);
        }
        if fiber.clocks != self.clocks.get() {
            switch_clocks(fiber.clocks);
        }
    }

    /// [`Self::arrive`] for a new thread. `name` ends with a NUL.
    pub fn begin(&self, stack: Range<usize>, name: &[u8]) {
        let clocks = weft_tsan_create.map_or(0, |create| create(0));
        weft_tsan_name.inspect(|set_name| set_name(clocks, name.as_ptr().cast()));
        add_root(stack);
        self.arrive(Fiber { fake_stack: 0, clocks });
    }

    /// [`Self::depart`] for a thread that has ended, and goes home.
    pub fn end(&self, stack: Range<usize>) {
        let clocks = weft_tsan_current.map_or(0, |current| current());
        switch_clocks(self.clocks.get());
        weft_tsan_destroy.inspect(|destroy| destroy(clocks));
        remove_root(stack);
        let (start, len) = self.stack.get();
        weft_asan_depart.inspect(|depart| depart(None, start, len));
    }

    /// Threads take turns at their carrier's thread-locals, `errno` among them, and that is no race.
    fn introduce(&self) {
        let Some(benign) = weft_tsan_benign.filter(|_| finds_races()) else { return };
        let os_thread = super::errno_location() as usize;
        if self.introduced.replace(os_thread) != os_thread {
            let why = c"a carrier's thread-locals".as_ptr();
            visit_thread_locals(|range| benign(why, 0, range.start, range.len(), why));
        }
    }

    fn forget_stack(&self) {
        if let (start, len @ 1..) = self.stack.take() {
            remove_root(start..start + len);
        }
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        self.forget_stack();
    }
}

fn switch_clocks(clocks: usize) {
    weft_tsan_switch.inspect(|switch| switch(clocks, WITHOUT_ORDER));
}

/// Makes ThreadSanitizer forget a stack's last user. It has no call for that, but does it for a new mapping.
///
/// # Safety
/// `stack` starts on a page boundary, and the pages that it touches are unused.
pub unsafe fn renew_stack(stack: Range<usize>) {
    if finds_races() {
        // SAFETY: the caller's promise.
        unseen(|| unsafe { map_anew(stack) });
    }
}
