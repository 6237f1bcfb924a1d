//! Text for the caller's buffer.

use crate::sys::{Errno, Result};
use std::{ffi::c_char, fmt};

/// A buffer that is filled as `snprintf` fills one.
pub(crate) struct Text {
    buffer: *mut u8,
    capacity: usize,
    len: usize,
}

impl Text {
    /// # Safety
    /// `buffer` is null, or writable for `capacity` bytes.
    pub(crate) unsafe fn new(buffer: *mut c_char, capacity: usize) -> Result<Self> {
        if buffer.is_null() && capacity > 0 {
            Err(Errno::INVAL)
        } else {
            Ok(Self { buffer: buffer.cast(), capacity, len: 0 })
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        if let Some(room) = self.capacity.checked_sub(self.len + 1) {
            let count = room.min(bytes.len());
            // SAFETY: these bytes and the NUL are within the capacity.
            unsafe {
                self.buffer.add(self.len).copy_from_nonoverlapping(bytes.as_ptr(), count);
                self.buffer.add(self.len + count).write(0);
            }
        }
        self.len += bytes.len();
    }

    /// The length of the whole text, whether or not it fitted.
    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}
