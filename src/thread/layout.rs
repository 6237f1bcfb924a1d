//! Where a debugger finds the threads. The library's debug information has no types, so it describes itself.

use super::{Extras, Reason, Thread, extras::Slot, life, table};
use serde_json::json;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{ffi::CString, ffi::c_char, mem::offset_of, ptr};

/// JSON, for `tools/weft_gdb.py`. It is null until a runtime starts.
#[unsafe(export_name = "weft_debug_layout")]
static LAYOUT: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

pub fn publish_layout() {
    if !LAYOUT.load(Relaxed).is_null() {
        return;
    }
    // Rust does not say in which order a vector keeps its three words.
    let mut probe = Vec::with_capacity(8);
    probe.push(0u8);
    // SAFETY: a vector is a pointer and two counts, with no padding.
    let words: [usize; 3] = unsafe { std::mem::transmute_copy(&probe) };
    let in_name = |value| Some(offset_of!(Extras, name) + 8 * words.iter().position(|&word| word == value)?);
    let layout = json!({
        "table": table::layout(),
        "life_bits": life::layout(),
        "size": size_of::<Thread>(),
        "context": offset_of!(Thread, context),
        "wait": offset_of!(Thread, wait),
        "life": offset_of!(Thread, life),
        "reason": offset_of!(Thread, reason),
        "carrier": offset_of!(Thread, carrier),
        "extras": offset_of!(Thread, extras) + Slot::POINTER_AT,
        "name_start": in_name(probe.as_ptr() as usize),
        "name_length": in_name(probe.len()),
        "reasons": Vec::from_iter(Reason::ALL.iter().map(|reason| reason.text())),
    });
    LAYOUT.store(CString::new(layout.to_string()).unwrap_or_default().into_raw(), Relaxed);
}
