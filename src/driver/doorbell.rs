//! How a hosted runtime asks its host for a run: by a callback, a descriptor, or both.

use super::Poller;
use crate::sys::{Result, atomic::Mutex, beacon::Beacon, net::Descriptor};

pub type Callback = Box<dyn Fn() + Send>;

/// A waker may hold it after its runtime has been freed.
pub struct Doorbell(Mutex<Wiring>);

#[derive(Default)]
struct Wiring {
    callback: Option<Callback>,
    beacon: Option<Beacon>,
}

impl Doorbell {
    pub fn new() -> Self {
        Self(Mutex::new(Wiring::default()))
    }

    pub fn ring(&self) {
        // The lock is held throughout, so that no call outlives `set_callback` or `disconnect`.
        let wiring = self.0.lock();
        wiring.beacon.iter().for_each(Beacon::light);
        wiring.callback.iter().for_each(|callback| callback());
    }

    /// Forgets earlier rings, and has the descriptor become readable at `alarm`.
    pub fn reset(&self, alarm: i64) {
        self.0.lock().beacon.iter_mut().for_each(|beacon| beacon.reset(alarm));
    }

    pub fn set_callback(&self, callback: Option<Callback>) {
        self.0.lock().callback = callback;
    }

    /// The same one each time. It is also readable while `poller` has edges.
    pub fn descriptor(&self, poller: &Poller) -> Result<Descriptor> {
        let beacon = &mut self.0.lock().beacon;
        match beacon {
            Some(beacon) => Ok(beacon.descriptor()),
            None => Ok(beacon.insert(Beacon::new(poller.queue())?).descriptor()),
        }
    }

    pub fn disconnect(&self) {
        *self.0.lock() = Wiring::default();
    }
}
