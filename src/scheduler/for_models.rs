//! What lets a loom model play a carrier, which there has no OS thread and never switches.

use super::{Carrier, Outfit, Scheduler};
use crate::sys::{atomic::Relaxed, tls};
use crate::thread::Thread;
use std::ptr;

impl Scheduler {
    /// Its searches do not spin, since a model must not depend on real time.
    pub fn for_model(width: usize, spares: usize) -> Self {
        Self::new(width, spares).unwrap().with_outfit(Outfit { spin: Some(0), ..Outfit::default() })
    }

    pub fn carrier_for_model(&'static self, index: usize) -> &'static Carrier {
        self.make_carrier(index).unwrap()
    }
}

impl Carrier {
    /// Makes it the caller's carrier, with `thread` running on it.
    pub fn mount_for_model(&'static self, thread: &'static Thread) {
        self.running.store(ptr::from_ref(thread).cast_mut(), Relaxed);
        tls::set(ptr::from_ref(self).cast());
    }

    pub fn search_for_model(&self) -> Option<&'static Thread> {
        self.search()
    }

    pub fn next_timer_for_model(&self) -> i64 {
        self.timers.next()
    }

    pub fn dismiss_for_model(&self) {
        self.flush_caches();
    }
}
