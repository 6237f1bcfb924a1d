//! `WaitOnAddress`.

use crate::sys::atomic::AtomicU32;
use crate::sys::clock::{MILLISECOND, time_until};
use windows_sys::Win32::System::Threading::{INFINITE, WaitOnAddress, WakeByAddressSingle};

pub fn wait(word: &AtomicU32, expected: u32, deadline: i64) {
    let round_up =
        |nanos: i64| (nanos as u64).div_ceil(MILLISECOND as u64).min(u64::from(INFINITE - 1)) as u32;
    let millis = time_until(deadline).map_or(INFINITE, round_up);
    // SAFETY: both addresses are readable for that length.
    unsafe { WaitOnAddress(word.as_ptr().cast(), (&raw const expected).cast(), size_of::<u32>(), millis) };
}

pub fn wake(word: *const AtomicU32) {
    // SAFETY: the address is only a key.
    unsafe { WakeByAddressSingle(word.cast()) }
}
