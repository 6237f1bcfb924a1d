//! The program's own callbacks for pins.

use super::{Pin, Site};
use crate::base::{Alone, Global};
use crate::sys::{Errno, Result};
use std::cell::Cell;

pub enum Event<'a> {
    /// With the site's stack as text.
    Pinned(&'a Pin, &'a Site, &'a str),
    /// A pinned carrier has to go without a spare.
    NoSpare,
}

/// Tells one listener from another.
pub type Key = (usize, usize);
pub type Listener = Box<dyn Fn(&Event<'_>) + Send>;

/// It is held during the calls, so a listener that has been removed is not running.
static LISTENERS: Global<Vec<(Key, Listener)>> = Global::new(Vec::new());

thread_local!(static IS_CALLING: Cell<bool> = const { Cell::new(false) });

fn change(f: impl FnOnce(&mut Vec<(Key, Listener)>) -> Result) -> Result {
    if IS_CALLING.get() { Err(Errno::DEADLK) } else { f(&mut LISTENERS.lock()) }
}

pub fn subscribe(key: Key, listener: Listener) -> Result {
    change(|listeners| {
        if listeners.iter().any(|(other, _)| *other == key) {
            return Err(Errno::ALREADY);
        }
        listeners.push((key, listener));
        Ok(())
    })
}

pub fn unsubscribe(key: Key) -> Result {
    change(|listeners| {
        listeners.extract_if(.., |(other, _)| *other == key).next().map(drop).ok_or(Errno::INVAL)
    })
}

pub(super) fn any() -> bool {
    !LISTENERS.lock().is_empty()
}

pub(super) fn is_calling() -> bool {
    IS_CALLING.get()
}

pub(super) fn tell(event: &Event<'_>) {
    IS_CALLING.set(true);
    LISTENERS.lock().iter().for_each(|(_, listener)| listener(event));
    IS_CALLING.set(false);
}

pub(super) fn reset_after_fork(alone: &Alone) {
    LISTENERS.reset(Vec::new(), alone);
}
