//! One descriptor for somebody else's event loop to watch.

use crate::sys::clock::{NEVER, timespec};
use crate::sys::net::{Descriptor, OwnedDescriptor, borrow, number};
use crate::sys::{Result, poll::EdgeQueue};
use rustix::event::{EventfdFlags, epoll, eventfd};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};

/// It is readable once it has been lit, once its alarm has passed, and while the queue that it follows has edges.
pub struct Beacon {
    all: OwnedDescriptor,
    lamp: OwnedDescriptor,
    timer: OwnedDescriptor,
    alarm: i64,
}

impl Beacon {
    pub fn new(followed: &EdgeQueue) -> Result<Self> {
        let all = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let lamp = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        for part in [number(&lamp), number(&timer), followed.descriptor()] {
            epoll::add(&all, borrow(part), epoll::EventData::new_u64(0), epoll::EventFlags::IN)?;
        }
        Ok(Self { all, lamp, timer, alarm: NEVER })
    }

    pub fn descriptor(&self) -> Descriptor {
        number(&self.all)
    }

    pub fn light(&self) {
        let _ = rustix::io::write(&self.lamp, &1u64.to_ne_bytes());
    }

    /// Puts out the light, and moves the alarm.
    pub fn reset(&mut self, alarm: i64) {
        let _ = rustix::io::read(&self.lamp, &mut [0; 8]);
        if std::mem::replace(&mut self.alarm, alarm) != alarm {
            // A time of 0 turns the timer off.
            let it_value = timespec(if alarm == NEVER { 0 } else { alarm.max(1) });
            let setting = Itimerspec { it_interval: timespec(0), it_value };
            let _ = time::timerfd_settime(&self.timer, TimerfdTimerFlags::ABSTIME, &setting);
        }
    }
}
