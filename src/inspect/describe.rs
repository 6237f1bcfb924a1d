//! A thread in one line of text.

use crate::sys::atomic::Relaxed;
use crate::sys::{Errno, Result, sanitizer};
use crate::thread::{self, Extras, Handle, Reason, Thread, flag};
use serde::{Serialize, Serializer};
use std::fmt::{self, Display, Formatter, Write as _};

/// A thread's name. It is displayed with escapes, so that it cannot break or forge a line.
pub struct Name<'a>(pub &'a [u8]);

impl Name<'_> {
    /// For formats that have escapes of their own. Bytes that are not UTF-8 become `\xff`.
    pub fn text(&self) -> Option<String> {
        let each =
            |chunk: std::str::Utf8Chunk<'_>| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        (!self.0.is_empty()).then(|| self.0.utf8_chunks().map(each).collect())
    }
}

impl Display for Name<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for letter in chunk.valid().chars() {
                if letter == '\'' {
                    out.write_char(letter)
                } else {
                    write!(out, "{}", letter.escape_debug())
                }?;
            }
            write!(out, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// `thread 67108865 "name"`.
pub struct Label<'a>(pub Handle, pub &'a [u8]);

impl Display for Label<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "thread {}", self.0.0)?;
        if self.1.is_empty() { Ok(()) } else { write!(out, " \"{}\"", Name(self.1)) }
    }
}

#[derive(Serialize)]
pub(super) struct State {
    #[serde(rename = "state")]
    word: &'static str,
    #[serde(serialize_with = "as_text")]
    pub waits_for: Option<Reason>,
    /// Where it runs, or last ran.
    carrier: Option<u16>,
    cancelled: bool,
}

fn as_text<S: Serializer>(reason: &Option<Reason>, out: S) -> std::result::Result<S::Ok, S::Error> {
    reason.map(Reason::text).serialize(out)
}

impl State {
    pub fn of(thread: &Thread) -> Self {
        let here = Some(thread.carrier.load(Relaxed));
        let (word, waits_for, carrier) = match thread.waits_for() {
            _ if thread.has_ended() => ("ended", None, None),
            _ if thread.is_unstarted() => ("unstarted", None, None),
            _ if thread.is_fresh() => ("ready", None, None),
            // Until it leaves its carrier it may still be enlisting, unless it waits without leaving.
            Some(reason) if !thread.is_mounted() || thread.has(flag::BLOCKS) => {
                ("parked", Some(reason), here)
            }
            _ if thread.is_mounted() => ("running", None, here),
            _ => ("ready", None, here),
        };
        Self { word, waits_for, carrier, cancelled: thread.is_cancelled() }
    }
}

impl Display for State {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(self.word)?;
        if let Some(reason) = self.waits_for {
            write!(out, " in {}", reason.text())?;
        }
        if let Some(carrier) = self.carrier {
            write!(out, "{} on carrier {carrier}", if self.word == "running" { "" } else { ", last" })?;
        }
        if self.cancelled { out.write_str(", cancelled") } else { Ok(()) }
    }
}

/// Calls `f` with the thread's name, which is empty if it has none. `f` must be brief.
pub fn with_name<R>(handle: Handle, f: impl FnOnce(&[u8]) -> R) -> Result<R> {
    let read = |extras: Option<&Extras>| sanitizer::unseen(|| f(Extras::name_in(extras)));
    thread::find(handle)?.with_extras(handle, read).ok_or(Errno::SRCH)
}

pub fn describe(handle: Handle, out: &mut impl fmt::Write) -> Result {
    let state = State::of(thread::find(handle)?);
    with_name(handle, |name| write!(out, "{} {state}", Label(handle, name)))?.map_err(|_| Errno::NOMEM)
}
