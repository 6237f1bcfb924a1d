//! A thread in one line of text.

use crate::sys::atomic::Relaxed;
use crate::sys::{Errno, Result};
use crate::thread::{self, Extras, Handle, Thread};
use std::fmt::{self, Display, Formatter, Write as _};

/// `thread 67108865 "name"`. The name is escaped, so that it cannot break or forge a line.
pub struct Label<'a>(pub Handle, pub &'a [u8]);

impl Display for Label<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "thread {}", self.0.0)?;
        if self.1.is_empty() {
            return Ok(());
        }
        out.write_str(" \"")?;
        for chunk in self.1.utf8_chunks() {
            for letter in chunk.valid().chars() {
                if letter == '\'' {
                    out.write_char(letter)
                } else {
                    write!(out, "{}", letter.escape_debug())
                }?;
            }
            write!(out, "{}", chunk.invalid().escape_ascii())?;
        }
        out.write_char('"')
    }
}

struct State(&'static Thread);

impl Display for State {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let thread = self.0;
        let carrier = thread.carrier.load(Relaxed);
        match thread.waits_for() {
            _ if thread.has_ended() => out.write_str("ended"),
            _ if thread.is_unstarted() => out.write_str("unstarted"),
            _ if thread.is_fresh() => out.write_str("ready"),
            Some(reason) => write!(out, "parked in {}, last on carrier {carrier}", reason.text()),
            None if thread.is_mounted() => write!(out, "running on carrier {carrier}"),
            None => write!(out, "ready, last on carrier {carrier}"),
        }?;
        if thread.is_cancelled() { out.write_str(", cancelled") } else { Ok(()) }
    }
}

/// Calls `f` with the thread's name, which is empty if it has none. `f` must be brief.
pub fn with_name<R>(handle: Handle, f: impl FnOnce(&[u8]) -> R) -> Result<R> {
    thread::find(handle)?.with_extras(handle, |extras| f(Extras::name_in(extras))).ok_or(Errno::SRCH)
}

pub fn describe(handle: Handle, out: &mut impl fmt::Write) -> Result {
    let state = State(thread::find(handle)?);
    with_name(handle, |name| write!(out, "{} {state}", Label(handle, name)))?.map_err(|_| Errno::NOMEM)
}
