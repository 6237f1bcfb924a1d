//! Telling the user about a pin.
//!
//! Unwinding, debug information, stderr and callbacks can each take long, or need a lock that the pinned thread
//! holds. So the watchdog only posts a notice. The *reporter*, an OS thread that exists while there are notices,
//! does the rest.

use super::listeners::{self, Event};
use super::pin::{Meter, Pin};
use super::{host, sites};
use crate::base::{Alone, Global};
use crate::inspect::{self, Format, Symbols};
use crate::sys::clock::{self, MILLISECOND, SECOND};
use crate::sys::process::at_exit;
use crate::sys::stderr::{print_line, print_text};
use crate::sys::unwind::{StackCopy, Unwinder};
use crate::sys::{Result, os_thread, sanitizer};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Further pins are counted, but not reported.
const MOST_NOTICES: usize = 1024;
/// How long anybody waits for a reporter that may be stuck.
const PATIENCE: i64 = 5 * SECOND;

/// How much is printed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Trace {
    #[default]
    Off,
    Short,
    Full,
}

pub(super) enum Notice {
    Pinned(Pin),
    /// A pin that had no stack has ended here.
    Ended(Meter, StackCopy),
    /// There are this many spares, and no more can be had.
    NoSpare(usize),
}

struct Desk {
    notices: VecDeque<(Trace, Notice)>,
    is_manned: bool,
    reporter: Option<os_thread::JoinHandle>,
}

const EMPTY: Desk = Desk { notices: VecDeque::new(), is_manned: false, reporter: None };
static DESK: Global<Desk> = Global::new(EMPTY);
static HAS_POSTED: AtomicBool = AtomicBool::new(false);
static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

pub(super) fn post(trace: Trace, notice: Notice) {
    if !HAS_POSTED.swap(true, Relaxed) {
        at_exit(finish);
    }
    HAS_PRINTED.fetch_or(trace != Trace::Off, Relaxed);
    let mut desk = DESK.lock();
    if desk.notices.len() < MOST_NOTICES && desk.notices.try_reserve(1).is_ok() {
        desk.notices.push_back((trace, notice));
    }
    if !desk.is_manned {
        // If the OS has no thread to give, the next notice asks again.
        let reporter = os_thread::start("weft-reporter".into(), || sanitizer::unseen(serve)).ok();
        desk.is_manned = reporter.is_some();
        desk.reporter = reporter.and_then(os_thread::keep_for_later);
    }
}

/// An exit waits only for reports that the user has asked to see.
extern "C" fn finish() {
    if HAS_PRINTED.load(Relaxed) {
        flush();
    }
}

pub fn detach_reporter() {
    DESK.lock().reporter = None;
}

/// Waits until all notices have been dealt with, and the reporter has ended.
pub(super) fn flush() {
    let deadline = clock::now() + PATIENCE;
    while !listeners::is_calling() && clock::now() < deadline {
        let mut desk = DESK.lock();
        if !desk.is_manned {
            let reporter = desk.reporter.take();
            drop(desk);
            if let Some(reporter) = reporter {
                reporter.join();
            }
            return;
        }
        drop(desk);
        clock::pause(MILLISECOND);
    }
}

pub fn summary(format: Format) -> Result<String> {
    let from_listener = listeners::is_calling();
    inspect::aside(|_| {
        if !from_listener {
            flush();
        }
        sites::summary(format)
    })
}

fn serve() {
    let next = || {
        let mut desk = DESK.lock();
        let next = desk.notices.pop_front();
        desk.is_manned = next.is_some();
        next
    };
    let (mut unwinder, mut symbols) = (Unwinder::default(), Symbols::default());
    while let Some((trace, notice)) = next() {
        match notice {
            Notice::Pinned(mut pin) => {
                let job = pin.job.filter(|_| trace != Trace::Off || listeners::any());
                if let Some((name, frames)) = job.and_then(|(at, switches)| host::identify(at, switches)) {
                    (pin.name, pin.host_frames) = (name.into_bytes(), Some(frames));
                }
                // A host's generated code cannot be unwound, and its debug information takes long to read.
                pin.stack.take_if(|_| pin.job.is_some());
                let walked = pin.stack.take().map(|mut stack| unwinder.frames(&mut stack));
                report(trace, &pin, walked.unwrap_or_else(|| Vec::from_iter(pin.entry)), &mut symbols);
            }
            Notice::Ended(meter, mut stack) => {
                let site = sites::record_way_out(&meter, unwinder.frames(&mut stack));
                if let Some(site) = site.filter(|_| trace == Trace::Full) {
                    let frames = site.frames(&mut symbols);
                    print_text(&format!(
                        "weft: the thread of site {} gave up its carrier\n{frames}",
                        site.number
                    ));
                }
            }
            Notice::NoSpare(spares) => {
                if trace != Trace::Off {
                    print_line(format_args!(
                        "no spare is left after {spares}: ready threads wait for a pin to end"
                    ));
                }
                listeners::tell(&Event::NoSpare);
            }
        }
    }
}

fn report(trace: Trace, pin: &Pin, addresses: Vec<usize>, symbols: &mut Symbols) {
    let site = sites::record(pin, addresses);
    let (number, count) = (site.number, site.count);
    match trace {
        Trace::Short if count == 1 => print_line(format_args!("{pin} (site {number})")),
        Trace::Full if count == 1 => {
            print_text(&format!("weft: {pin} (site {number})\n{}", site.frames(symbols)))
        }
        Trace::Short | Trace::Full if count == 10u64.pow(count.ilog10()) => {
            print_line(format_args!("site {number} has now been seen {count} times"));
        }
        _ => {}
    }
    if listeners::any() {
        listeners::tell(&Event::Pinned(pin, &site, &site.frames(symbols).to_string()));
    }
}

pub(super) fn reset_after_fork(alone: &Alone) {
    DESK.reset(EMPTY, alone);
}
