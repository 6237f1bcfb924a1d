//! Naming the thread whose turn has taken a frame past its budget.

use crate::inspect::Label;
use crate::sys::atomic::{AtomicU64, Mutex, Relaxed};
use crate::sys::{clock::MICROSECOND, stderr::print_line};
use crate::thread::{Extras, Handle, Thread, flag};
use smallvec::SmallVec;
use std::{ffi::CStr, sync::Arc};

/// The last turn of a full frame always ends a little late. Up to a tenth of the budget, or this, is not reported.
const LEAST_EXCESS: i64 = 100 * MICROSECOND;

pub struct Overrun<'a> {
    pub thread: Handle,
    pub name: &'a CStr,
    pub turn: i64,
    pub excess: i64,
}

pub type Listener = Arc<dyn Fn(&Overrun<'_>) + Send + Sync>;

pub struct Overruns {
    prints: bool,
    listener: Mutex<Option<Listener>>,
    count: AtomicU64,
}

/// The thread that is having its turn. It may be gone afterwards, so its name is copied first.
pub(super) struct Suspect {
    listener: Option<Listener>,
    wants_name: bool,
    thread: Handle,
    name: SmallVec<u8, 64>,
    began: i64,
}

impl Suspect {
    #[inline]
    pub fn note(&mut self, thread: &Thread, now: i64) {
        self.began = now;
        if self.wants_name {
            self.thread = if thread.has(flag::JOB) { Handle(0) } else { thread.handle() };
            self.name.clear();
            // SAFETY: the thread is ready, and cannot end before the caller runs it.
            self.name.extend(Extras::name_in(unsafe { thread.extras() }));
        }
    }
}

impl Overruns {
    pub(super) fn new(prints: bool) -> Self {
        Self { prints, listener: Mutex::new(None), count: AtomicU64::new(0) }
    }

    pub fn set_listener(&self, listener: Option<Listener>) {
        *self.listener.lock() = listener;
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub(super) fn suspect(&self) -> Suspect {
        let listener = self.listener.lock().clone();
        let wants_name = self.prints || listener.is_some();
        Suspect { listener, wants_name, thread: Handle(0), name: SmallVec::new(), began: 0 }
    }

    /// For the turn that has ended a frame at `now`. Returns the report to make, which does not need the runtime.
    pub(super) fn judge(
        &self,
        mut suspect: Suspect,
        now: i64,
        end: i64,
        budget: i64,
    ) -> Option<impl FnOnce() + use<>> {
        let (turn, excess, prints) = (now - suspect.began, now - end, self.prints);
        if turn.min(excess) <= LEAST_EXCESS.max(budget / 10) {
            return None;
        }
        self.count.fetch_add(1, Relaxed);
        Some(move || {
            if prints {
                let label = Label(suspect.thread, &suspect.name);
                let [turn, excess, budget] = [turn, excess, budget].map(|nanos| nanos / MICROSECOND);
                print_line(format_args!(
                    "frame pinned for {turn} us by {label}: it overran a budget of {budget} us by {excess} us"
                ));
            }
            if let Some(listener) = suspect.listener {
                suspect.name.push(0);
                let name = CStr::from_bytes_until_nul(&suspect.name).unwrap_or_default();
                listener(&Overrun { thread: suspect.thread, name, turn, excess });
            }
        })
    }
}
