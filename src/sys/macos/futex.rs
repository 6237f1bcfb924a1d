//! `os_sync_wait_on_address`.

use crate::sys::{atomic::AtomicU32, clock::time_until};
use libc::{OS_CLOCK_MACH_ABSOLUTE_TIME, OS_SYNC_WAIT_ON_ADDRESS_NONE, OS_SYNC_WAKE_BY_ADDRESS_NONE};

const SIZE: usize = size_of::<u32>();

pub fn wait(word: &AtomicU32, expected: u32, deadline: i64) {
    let (word, expected, flags) = (word.as_ptr().cast(), expected.into(), OS_SYNC_WAIT_ON_ADDRESS_NONE);
    // SAFETY: the word is readable. A timeout of 0 is not allowed.
    unsafe {
        match time_until(deadline) {
            None => libc::os_sync_wait_on_address(word, expected, SIZE, flags),
            Some(nanos) => {
                let (clock, nanos) = (OS_CLOCK_MACH_ABSOLUTE_TIME, nanos.max(1) as u64);
                libc::os_sync_wait_on_address_with_timeout(word, expected, SIZE, flags, clock, nanos)
            }
        }
    };
}

pub fn wake(word: *const AtomicU32) {
    // SAFETY: the address is only a key.
    unsafe { libc::os_sync_wake_by_address_any(word.cast_mut().cast(), SIZE, OS_SYNC_WAKE_BY_ADDRESS_NONE) };
}
