//! Options for a runtime's OS threads.

use super::convert::{array, shareable, text};
use super::versioned::{Versioned, read_options};
use crate::scheduler::Outfit;
use crate::sys::{Errno, Result, clock::SECOND};
use std::ffi::{c_char, c_int, c_void};

/// `carrier` is what weft_carrier gives for the threads that it runs.
pub type weft_carrier_fn = Option<unsafe extern "C" fn(context: *mut c_void, carrier: c_int)>;

/// For `spin_ns`: a carrier that finds no work sleeps at once.
pub const WEFT_NO_SPIN: i64 = -1;

/// For the carriers of one runtime, spares included. Everything is copied.
#[repr(C)]
pub struct weft_carrier_options {
    /// sizeof(weft_carrier_options).
    pub size: u32,
    /// The length of `cpus`, and the default number of carriers.
    pub cpu_count: u32,
    /// Carrier i runs only on cpus[i % cpu_count], and a spare on any of them.
    pub cpus: *const u32,
    /// Carrier i is named "NAME-i", of which Linux keeps 15 bytes. The default is "weft".
    pub name: *const c_char,
    /// Called on the carrier's OS thread, before it runs any thread.
    pub on_start: weft_carrier_fn,
    /// Called on the carrier's OS thread as it ends: when a spare retires, and before weft_runtime_free returns.
    pub on_stop: weft_carrier_fn,
    pub context: *mut c_void,
    /// How long a carrier looks for work before it sleeps: at most a second. The default adapts, up to 50 us.
    pub spin_ns: i64,
}

impl Versioned for weft_carrier_options {
    const SMALLEST: usize = size_of::<Self>();
}

/// # Safety
/// The header's rules.
pub(super) unsafe fn outfit_from(options: *const weft_carrier_options) -> Result<Outfit> {
    // SAFETY: the caller's promise.
    unsafe {
        let options = read_options(options)?;
        let outfit = Outfit {
            name: text(options.name)
                .ok()
                .filter(|name| !name.is_empty())
                .map(|name| name.to_string_lossy().into()),
            cpus: array(options.cpus, options.cpu_count as usize)?.iter().map(|&cpu| cpu as usize).collect(),
            on_start: options.on_start,
            on_stop: options.on_stop,
            context: shareable(options.context)? as usize,
            spin: match options.spin_ns {
                0 => None,
                WEFT_NO_SPIN => Some(0),
                spin @ 1..=SECOND => Some(spin),
                _ => return Err(Errno::INVAL),
            },
        };
        outfit.check().map(|()| outfit)
    }
}
