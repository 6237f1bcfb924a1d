//! Hearing of pinned carriers.

use super::convert::{shareable, status};
use crate::sys::{Errno, sanitizer};
use crate::watchdog::{self, Event, Kind};
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

/// The thread is blocked in the OS.
pub const WEFT_PIN_BLOCKED: u32 = 1;

/// The thread waits in weft, inside a pin region.
pub const WEFT_PIN_WAITING: u32 = 2;

/// The thread computes without yielding.
pub const WEFT_PIN_BUSY: u32 = 3;

/// A runtime needs another spare and cannot have it. The event's other fields are empty.
pub const WEFT_PIN_NO_SPARE: u32 = 4;

/// A carrier has been pinned for as long as the threshold. The pointers are never NULL, and are valid during the
/// callback.
#[repr(C)]
pub struct weft_pin_event {
    /// sizeof(weft_pin_event), in the library's version.
    pub size: u32,
    /// A WEFT_PIN_* value.
    pub kind: u32,
    /// 0 for a task that runs on the carrier's own stack.
    pub thread: super::thread::weft_thread,
    pub name: *const c_char,
    /// Such as "read". It is empty if there is none.
    pub system_call: *const c_char,
    /// One line for each frame.
    pub stack: *const c_char,
    /// So far. The pin may still last.
    pub duration_ns: i64,
    /// How many pins its site has had, with this one.
    pub count: u64,
    /// The same for all pins at one place in the program.
    pub site: u32,
    pub carrier: u32,
}

pub type weft_pin_fn = Option<unsafe extern "C" fn(event: *const weft_pin_event, context: *mut c_void)>;

/// The object through which a callback is ordered with the calls that add and remove it.
static SUBSCRIPTIONS: u64 = 0;

fn with_event(event: &Event<'_>, f: impl FnOnce(&weft_pin_event)) {
    let empty = weft_pin_event {
        size: size_of::<weft_pin_event>() as u32,
        kind: WEFT_PIN_NO_SPARE,
        thread: 0,
        name: c"".as_ptr(),
        system_call: c"".as_ptr(),
        stack: c"".as_ptr(),
        duration_ns: 0,
        count: 0,
        site: 0,
        carrier: 0,
    };
    let Event::Pinned(pin, site, stack) = event else { return f(&empty) };
    let [name, system_call, stack] =
        [&pin.name, pin.system_call.unwrap_or_default().as_bytes(), stack.as_bytes()]
            .map(|text| CString::new(text).unwrap_or_default());
    f(&weft_pin_event {
        kind: match pin.kind {
            Kind::Blocked => WEFT_PIN_BLOCKED,
            Kind::Waiting => WEFT_PIN_WAITING,
            Kind::Busy => WEFT_PIN_BUSY,
        },
        thread: pin.thread.map_or(0, |handle| handle.0),
        name: name.as_ptr(),
        system_call: system_call.as_ptr(),
        stack: stack.as_ptr(),
        duration_ns: pin.duration,
        count: site.count,
        site: site.number as u32,
        carrier: pin.carrier as u32,
        ..empty
    });
}

/// Has `callback` called for every pin in every runtime. The calls come one at a time, on an OS thread of weft's,
/// and hold up no carrier. The child of a fork starts with no callbacks.
///
/// Errors: -EINVAL; -EALREADY for the same callback and context; -EDEADLK from a callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weft_pin_subscribe(callback: weft_pin_fn, context: *mut c_void) -> c_int {
    status(|| {
        let (callback, context) = (callback.ok_or(Errno::INVAL)?, shareable(context)? as usize);
        let listener = move |event: &Event<'_>| {
            sanitizer::acquire(&SUBSCRIPTIONS);
            // SAFETY: the header's rules.
            with_event(event, |event| unsafe { callback(ptr::from_ref(event), context as *mut c_void) });
            sanitizer::release(&SUBSCRIPTIONS);
        };
        sanitizer::release(&SUBSCRIPTIONS);
        watchdog::subscribe((callback as usize, context), Box::new(listener))
    })
}

/// Undoes weft_pin_subscribe. When it returns, the callback is not running and will not be called again.
///
/// Errors: -EINVAL if there is no such subscription; -EDEADLK from a callback.
#[unsafe(no_mangle)]
pub extern "C" fn weft_pin_unsubscribe(callback: weft_pin_fn, context: *mut c_void) -> c_int {
    status(|| {
        watchdog::unsubscribe((callback.ok_or(Errno::INVAL)? as usize, context as usize))?;
        sanitizer::acquire(&SUBSCRIPTIONS);
        Ok(())
    })
}

/// Sets how long a carrier must be pinned to be counted and reported, in every runtime. 0 restores the default,
/// which is WEFT_PIN_THRESHOLD_MS or else 20 ms. It has no effect on when a spare starts.
///
/// Errors: -EINVAL.
#[unsafe(no_mangle)]
pub extern "C" fn weft_pin_set_threshold(ns: i64) -> c_int {
    status(|| watchdog::set_threshold(ns))
}
