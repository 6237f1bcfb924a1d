//! A [`Census`] as text or JSON, on a call or on a signal.

use super::census::Census;
use crate::base::{Alone, Global, Signal};
use crate::scheduler::{Carrier, Region};
use crate::sys::unwind::Registers;
use crate::sys::{Result, keeping_errno, os_thread, sanitizer, signal, stderr::print_text};
use crate::thread::Handle;
use std::ffi::c_int;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Json,
}

/// Runs `work` on a new OS thread, since the caller's stack may be too small for it. It is given the calling
/// thread, if there is one, and where that stands.
#[inline(never)]
pub fn aside<T: Send>(work: impl FnOnce(Option<(Handle, Registers)>) -> T + Send) -> Result<T> {
    let (carrier, here) = (Carrier::current(), Registers::here());
    let caller = carrier.and_then(Carrier::thread).map(|thread| (thread.handle(), here));
    carrier.map_or(Ok(()), |carrier| carrier.enter(Region::Blocking))?;
    let result = sanitizer::unseen(|| os_thread::run("weft-inspector".into(), || work(caller)));
    carrier.map_or(Ok(()), |carrier| carrier.leave(Region::Blocking))?;
    result
}

pub fn dump(format: Format) -> Result<String> {
    aside(|caller| {
        let census = Census::take(caller);
        match format {
            Format::Text => census.to_string(),
            Format::Json => serde_json::to_string(&census).expect("every key is a string"),
        }
    })
}

static WANTED: OnceLock<Signal> = OnceLock::new();
static HAS_LISTENER: Global<bool> = Global::new(false);

/// From now on, the signal prints a dump.
pub fn dump_on_signal(number: c_int) -> Result {
    extern "C" fn ask(_: c_int) {
        keeping_errno(|| WANTED.get().map(Signal::raise));
    }
    signal::check(number)?;
    let (wanted, mut has_listener) = (WANTED.get_or_init(Signal::new), HAS_LISTENER.lock());
    if !*has_listener {
        os_thread::start("weft-dump".into(), move || {
            os_thread::block_signals();
            loop {
                wanted.wait(crate::sys::clock::NEVER);
                sanitizer::unseen(|| print_text(&format!("weft: {}", Census::take(None))));
            }
        })?;
        *has_listener = true;
    }
    signal::handle(number, ask)
}

pub(super) fn reset_after_fork(alone: &Alone) {
    HAS_LISTENER.reset(false, alone);
    // This undoes the sleep of a listener that is gone.
    WANTED.get().map(|wanted| wanted.wait(0));
}
