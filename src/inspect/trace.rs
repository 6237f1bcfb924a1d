//! A record of what ran where, in the JSON trace format that Perfetto opens.
//!
//! Events go to the file through one small buffer, so memory is bounded. The format allows a missing end, so the
//! trace of a process that was killed still opens.

use super::{Name, with_name};
use crate::base::{Alone, Global};
use crate::scheduler::{Carrier, Passage};
use crate::sys::process::at_exit;
use crate::sys::stderr::print_line;
use crate::sys::{clock, sanitizer};
use crate::thread::Thread;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{self, BufWriter, Write as _};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs::File, path::Path, ptr};

const BUFFER_BYTES: usize = 64 << 10;

enum State {
    Unopened,
    Open(Box<Trace>),
    /// Finished, failed, or the parent's.
    Closed,
}

struct Trace {
    file: BufWriter<File>,
    start: i64,
    /// By the carrier's address and the lane.
    tracks: HashMap<(usize, Lane), usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane {
    Threads,
    Pins,
}

static STATE: Global<State> = Global::new(State::Unopened);
static OPENED: AtomicBool = AtomicBool::new(false);

/// Starts the process's trace, unless it has one.
pub fn open(path: &Path) -> io::Result<()> {
    let mut state = STATE.lock();
    if matches!(*state, State::Unopened) {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
        write!(file, "[{}", json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "weft"}}))?;
        file.flush()?;
        *state = State::Open(Box::new(Trace { file, start: clock::now(), tracks: HashMap::new() }));
        OPENED.store(true, Relaxed);
        at_exit(finish);
    }
    Ok(())
}

pub fn is_open() -> bool {
    matches!(*STATE.lock(), State::Open(_))
}

fn write(f: impl FnOnce(&mut Trace) -> io::Result<()>) {
    let mut state = STATE.lock();
    if let State::Open(trace) = &mut *state
        && let Err(error) = sanitizer::unseen(|| f(trace))
    {
        print_line(format_args!("the WEFT_TRACE file cannot be written, so the trace ends here: {error}"));
        *state = State::Closed;
    }
}

pub fn flush() {
    write(|trace| trace.file.flush());
}

extern "C" fn finish() {
    if let State::Open(mut trace) = std::mem::replace(&mut *STATE.lock(), State::Closed) {
        let _ = sanitizer::unseen(|| trace.file.write_all(b"\n]\n"));
    }
}

/// An [`Observer`](crate::scheduler::Observer).
pub fn record_switch(carrier: &Carrier, thread: &'static Thread, passage: Passage) {
    let (handle, now) = (thread.handle(), clock::now());
    let (title, args) = match passage {
        Passage::Enter => {
            let name = with_name(handle, |name| Name(name).text()).unwrap_or_default();
            (Some(name.unwrap_or_else(|| format!("thread {}", handle.0))), json!({"thread": handle.0}))
        }
        Passage::Leave => (None, json!({"then": thread.waits_for().map_or("ready", |reason| reason.text())})),
        Passage::End => (None, json!({"then": "ended"})),
    };
    write(|trace| trace.event(carrier, Lane::Threads, now, title.as_deref(), &args));
}

pub fn begin_pin(carrier: &Carrier, since: i64, title: &str, culprit: &str) {
    write(|trace| trace.event(carrier, Lane::Pins, since, Some(title), &json!({"by": culprit})));
}

pub fn end_pin(carrier: &Carrier, now: i64) {
    write(|trace| trace.event(carrier, Lane::Pins, now, None, &json!({})));
}

impl Trace {
    /// Begins a slice with this title, or else ends one.
    fn event(
        &mut self,
        carrier: &Carrier,
        lane: Lane,
        at: i64,
        title: Option<&str>,
        args: &Value,
    ) -> io::Result<()> {
        let track = self.track(carrier, lane)?;
        // No floating point: this runs under the rounding mode and the traps of the program's thread.
        let nanos = (at - self.start).max(0);
        let (micros, rest) = (nanos / 1000, nanos % 1000);
        write!(self.file, ",\n{{\"pid\":1,\"tid\":{track},\"ts\":{micros}.{rest:03},\"args\":{args},")?;
        match title {
            Some(title) => write!(self.file, "\"ph\":\"B\",\"name\":{}}}", json!(title)),
            None => write!(self.file, "\"ph\":\"E\"}}"),
        }
    }

    fn track(&mut self, carrier: &Carrier, lane: Lane) -> io::Result<usize> {
        let next = self.tracks.len() + 2;
        let track = *self.tracks.entry((ptr::from_ref(carrier) as usize, lane)).or_insert(next);
        if track == next {
            let role = if carrier.is_spare() { "spare" } else { "carrier" };
            let name = format!("{role} {}{}", carrier.index(), if lane == Lane::Pins { " pins" } else { "" });
            let event =
                json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}});
            write!(self.file, ",\n{event}")?;
        }
        Ok(track)
    }
}

/// The child of a `fork` leaves its parent's trace alone.
pub(super) fn reset_after_fork(alone: &Alone) {
    STATE.reset(if OPENED.load(Relaxed) { State::Closed } else { State::Unopened }, alone);
}
