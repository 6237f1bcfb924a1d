//! The OS threads behind the carriers.
//!
//! An OS thread runs the program's destructors as it ends, which can take any time. So whoever starts a spare joins
//! nobody. Each spare that retires joins the one that retired before it, and [`Scheduler::stop`] joins the last.

use super::{Carrier, Scheduler};
use crate::base::{try_box, try_vec};
use crate::sys::atomic::{Acquire, AtomicUsize, Mutex, Release};
use crate::sys::cpu::FloatState;
use crate::sys::os_thread::{self, JoinHandle, OsThread, SignalMask};
use crate::sys::{Result, fault::HandlerStack, sanitizer, tls};
use std::{ptr, sync::OnceLock};

pub struct Crew {
    /// Filled from the front. A retired spare's carrier stays, for the next one.
    carriers: Box<[OnceLock<Box<Carrier>>]>,
    len: AtomicUsize,
    /// By index, and then that of the last spare to retire.
    handles: Mutex<Vec<Option<JoinHandle>>>,
    /// That of whoever made the runtime, as for any OS thread that it had started itself.
    signal_mask: SignalMask,
}

impl Crew {
    pub fn new(limit: usize) -> Result<Self> {
        Ok(Self {
            carriers: try_vec(limit, OnceLock::new)?.into(),
            len: AtomicUsize::new(0),
            handles: Mutex::new(try_vec(limit + 1, || None)?),
            signal_mask: SignalMask::current(),
        })
    }
}

impl Scheduler {
    /// Every index is below this.
    pub fn carrier_limit(&self) -> usize {
        self.crew.carriers.len()
    }

    /// Every carrier that there has been, by index.
    pub fn carriers(&self) -> impl Iterator<Item = &Carrier> + Clone {
        self.crew.carriers[..self.crew.len.load(Acquire)]
            .iter()
            .filter_map(|place| place.get().map(Box::as_ref))
    }

    pub(super) fn carrier(&self, index: usize) -> &Carrier {
        self.crew.carriers[index].get().expect("a thread was bound to this carrier")
    }

    /// Starts the regular carriers. Even if that fails, [`Self::stop`] must be called.
    pub fn start(&'static self) -> Result {
        (0..self.width()).try_for_each(|index| self.start_carrier(index))
    }

    /// Starts spares until each excused carrier has one, or no more can be had. One OS thread calls this.
    pub fn start_spares(&'static self) -> Result {
        std::iter::from_fn(|| self.roster.seat_for_spare()).try_for_each(|index| self.start_carrier(index))
    }

    fn start_carrier(&'static self, index: usize) -> Result {
        let mut handles = self.crew.handles.lock();

        let carrier = self.make_carrier(index)?;
        let handle = os_thread::start(self.outfit.name_of(index), move || {
            self.outfit.around(index, carrier.is_spare(), || sanitizer::unseen(|| carrier.main()));
            self.depart(index);
        });
        handles[index] = Some(handle.inspect_err(|_| self.roster.vacate(index))?);
        Ok(())
    }

    /// The last thing that a carrier's OS thread does.
    fn depart(&self, index: usize) {
        if index < self.width() {
            return;
        }
        let mut handles = self.crew.handles.lock();
        // If its own handle is gone, `stop` has it.
        let own = handles[index].take().and_then(os_thread::keep_for_later);
        let earlier = own.and_then(|own| handles[self.carrier_limit()].replace(own));
        // The lock keeps `stop` from returning, even if no handle is left.
        self.roster.release_seat(index);
        drop(handles);
        earlier.into_iter().for_each(JoinHandle::join);
    }

    pub fn detach_retired_spare(&self) {
        self.crew.handles.lock()[self.carrier_limit()] = None;
    }

    /// The carrier counts as awake, and has no OS thread yet.
    pub(super) fn make_carrier(&'static self, index: usize) -> Result<&'static Carrier> {
        let place = &self.crew.carriers[index];
        let carrier = match place.get() {
            Some(carrier) => carrier,
            None => {
                let carrier = try_box(Carrier::new(self, index)?)?;
                place.get_or_init(|| carrier)
            }
        };
        self.crew.len.fetch_max(index + 1, Release);
        self.roster.occupy(index, carrier.anchor.signal());
        Ok(carrier)
    }

    /// Ends the carriers' OS threads. Nothing is [live](Self::live), and nobody starts spares any more.
    pub fn stop(&self) {
        self.roster.stop();
        let take_handle = |index: usize| self.crew.handles.lock()[index].take();
        (0..self.crew.len.load(Acquire))
            .chain([self.carrier_limit()])
            .filter_map(take_handle)
            .for_each(JoinHandle::join);
        // A hosted carrier has no OS thread to do this as it ends.
        if self.host.is_some() {
            self.carriers().for_each(Carrier::flush_caches);
        }
    }
}

impl Carrier {
    fn main(&'static self) {
        self.scheduler.crew.signal_mask.apply();
        // SAFETY: the pages are this carrier's, and serve nothing else.
        let _handler_stack = unsafe { HandlerStack::install(self.signal_stack.pages()) };
        FloatState::INITIAL.replace(FloatState::read());
        self.ambient.attach();
        *self.os_thread.lock() = Some(OsThread::current());
        tls::set(ptr::from_ref(self).cast());
        self.serve();
        tls::set(ptr::null());
        self.flush_caches();
    }

    pub(super) fn flush_caches(&self) {
        self.stacks.flush();
        self.blocks.flush();
    }
}
