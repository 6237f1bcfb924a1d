//! One descriptor for somebody else's event loop to watch.

use super::kqueue;
use crate::sys::net::{Descriptor, OwnedDescriptor, number};
use crate::sys::{Result, clock::time_until, poll::EdgeQueue};
use libc::{EV_ADD, EV_DELETE, EV_ONESHOT, EVFILT_READ, EVFILT_TIMER, NOTE_NSECONDS};

/// It is readable once it has been lit, once its alarm has passed, and while the queue that it follows has edges.
pub struct Beacon(OwnedDescriptor);

impl Beacon {
    pub fn new(followed: &EdgeQueue) -> Result<Self> {
        let all = kqueue::with_lamp()?;
        kqueue::change(number(&all), followed.descriptor() as usize, EVFILT_READ, EV_ADD, 0, 0)?;
        Ok(Self(all))
    }

    pub fn descriptor(&self) -> Descriptor {
        number(&self.0)
    }

    pub fn light(&self) {
        kqueue::light(self.descriptor());
    }

    /// Puts out the light, and moves the alarm.
    pub fn reset(&mut self, alarm: i64) {
        kqueue::take(&self.0, false);
        // Deleting fails if there is no timer, which has the same effect.
        let _ = match time_until(alarm) {
            Some(nanos) => {
                kqueue::change(self.descriptor(), 0, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_NSECONDS, nanos)
            }
            None => kqueue::change(self.descriptor(), 0, EVFILT_TIMER, EV_DELETE, 0, 0),
        };
    }
}
