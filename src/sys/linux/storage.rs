//! Noticing cheaply that the loader has brought in a library with thread-local storage.
//!
//! glibc gives each such library a numbered *slot*, the lowest that is free, and stamps it with a generation. That is
//! 0 or 1 for the libraries that the program started with, and higher ever after. Since 2.35 it both tells
//! debuggers where the slots are, and sets a library up under a lock that `pthread_create` also takes.
//!
//! Before that, only each OS thread's own vector of storage can be watched, which TLS descriptors may never touch.

use super::image::{self, Image};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::{ops::ControlFlow, ptr, slice};

#[repr(C)]
struct Slot {
    generation: AtomicUsize,
    library: AtomicUsize,
}

/// The first slot that was free when the program started, and how many there are from there on. They are never freed.
static LATE_SLOTS: (AtomicPtr<Slot>, AtomicUsize) = (AtomicPtr::new(ptr::null_mut()), AtomicUsize::new(0));

/// Empty if the C library does not show them.
fn late_slots() -> &'static [Slot] {
    let (start, len) = &LATE_SLOTS;
    if start.load(SeqCst).is_null() {
        let is_late = |slot: &Slot| slot.generation.load(Relaxed) > 1 || slot.library.load(Relaxed) == 0;
        // No library has the number 0.
        let all = find_slots().get(1..).unwrap_or_default();
        let late = &all[all.iter().position(is_late).unwrap_or(all.len())..];
        len.store(late.len(), SeqCst);
        start.store(late.as_ptr().cast_mut(), SeqCst);
    }
    // SAFETY: they are the parts of a slice, and whoever stores them finds the same one.
    unsafe { slice::from_raw_parts(start.load(SeqCst), len.load(SeqCst)) }
}

fn find_slots() -> &'static [Slot] {
    let mut slots = None;
    image::visit_images(|image| {
        slots = slots_shown_by(&image);
        if slots.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    slots.unwrap_or_default()
}

fn slots_shown_by(image: &Image) -> Option<&'static [Slot]> {
    // It came with 2.35.
    image.symbol(c"_dl_find_object")?;
    // SAFETY: glibc describes a field as its bits, its count and its offset, and these fields are words.
    unsafe {
        let offset = |name| Some((image.symbol(name)? as *const [u32; 3]).read()[2] as usize);
        let word = |address: usize| (address as *const usize).read();
        let loader = word(image.symbol(c"__nptl_rtld_global")?);
        let list = word(loader + offset(c"_thread_db_rtld_global__dl_tls_dtv_slotinfo_list")?);
        let slot_size = (image.symbol(c"_thread_db_sizeof_dtv_slotinfo")? as *const u32).read();
        let is_familiar =
            slot_size as usize == size_of::<Slot>() && offset(c"_thread_db_dtv_slotinfo_gen")? == 0;
        let first = list + offset(c"_thread_db_dtv_slotinfo_list_slotinfo")?;
        let len = list + offset(c"_thread_db_dtv_slotinfo_list_len")?;
        (list != 0 && is_familiar).then(|| slice::from_raw_parts(first as *const Slot, word(len)))
    }
}

/// A word that is 0 only as long as [`mark`] is [`AT_START`].
pub(super) fn tripwire() -> &'static AtomicUsize {
    static ASSUMED: AtomicUsize = AtomicUsize::new(cfg!(target_env = "gnu") as usize);
    late_slots().first().map_or(&ASSUMED, |slot| &slot.generation)
}

/// Whether a new OS thread starts only after the loader has set up the libraries that it had begun to load.
pub(super) fn is_settled_by_new_threads() -> bool {
    !late_slots().is_empty()
}

/// [`mark`] in a process that has loaded no thread-local storage since it started.
pub(super) const AT_START: usize = 1;

/// Changes when a library takes a slot, and when the calling OS thread first uses the storage of a newly loaded
/// library, or that of the one numbered `module`.
pub(super) fn mark(module: usize) -> usize {
    let generations = late_slots().iter().map(|slot| slot.generation.load(Relaxed));
    generations.take_while(|&generation| generation != 0).fold(own_mark(module), usize::wrapping_add)
}

#[cfg(target_env = "gnu")]
fn own_mark(module: usize) -> usize {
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
fn own_mark(_: usize) -> usize {
    AT_START
}
