//! Messages for the user.

use super::os::process::write_stderr;

use std::fmt::{self, Write as _};

/// Writes whole lines to stderr.
pub fn print_text(text: &str) {
    print_bytes(text.as_bytes());
}

fn print_bytes(mut rest: &[u8]) {
    while !rest.is_empty() {
        match write_stderr(rest) {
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
