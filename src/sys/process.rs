//! The process as a whole: `fork` and stderr.

use std::ffi::CStr;
use std::fmt::{self, Write as _};

/// Has `handler` called in the child of every later `fork`.
pub fn on_fork_in_child(handler: unsafe extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Has `handler` called when the process exits in an orderly way.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: as in `on_fork_in_child`.
    unsafe { libc::atexit(handler) };
}

/// Writes whole lines to stderr.
pub fn print_text(text: &str) {
    print_bytes(text.as_bytes());
}

fn print_bytes(mut rest: &[u8]) {
    while !rest.is_empty() {
        match rustix::io::retry_on_intr(|| rustix::io::write(rustix::stdio::stderr(), rest)) {
            Ok(written @ 1..) => rest = &rest[written..],
            _ => return,
        }
    }
}

/// Writes one line to stderr. It neither allocates nor locks, so a signal handler may call it, and a line of
/// up to 2 KiB is one write.
pub fn print_line(text: fmt::Arguments<'_>) {
    struct Line {
        bytes: [u8; 2048],
        len: usize,
    }
    impl Line {
        fn flush(&mut self) {
            print_bytes(&self.bytes[..std::mem::take(&mut self.len)]);
        }
    }
    impl fmt::Write for Line {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for &byte in text.as_bytes() {
                if self.len == self.bytes.len() {
                    self.flush();
                }
                self.bytes[self.len] = byte;
                self.len += 1;
            }
            Ok(())
        }
    }
    let mut line = Line { bytes: [0; 2048], len: 0 };
    let _ = writeln!(line, "weft: {text}");
    line.flush();
}

/// Reads the start of a kernel-made file without allocating.
pub(super) fn read_small<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    use rustix::fs::{Mode, OFlags, open};
    let file = open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let len = rustix::io::read(&file, &mut *buffer).ok()?;
    Some(&buffer[..len])
}
