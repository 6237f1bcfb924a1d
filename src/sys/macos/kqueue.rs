//! Small kqueues that serve as descriptors for others to poll. One is readable while it has an event.

use crate::sys::Result;
use crate::sys::net::{Descriptor, OwnedDescriptor, number};
use rustix::io::{FdFlags, fcntl_setfd};
use std::ptr;

/// Applies a change, and takes no event.
pub fn change(queue: Descriptor, ident: usize, filter: i16, flags: u16, fflags: u32, data: i64) -> Result {
    let change = libc::kevent { ident, filter, flags, fflags, data: data as isize, udata: ptr::null_mut() };
    // SAFETY: one change is readable, and the kernel checks the descriptors.
    match unsafe { libc::kevent(queue, &change, 1, ptr::null_mut(), 0, ptr::null()) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error().into()),
    }
}

/// A kqueue with a lamp: an event that [`light`] sets off, and that ends when it is taken.
pub fn with_lamp() -> Result<OwnedDescriptor> {
    let queue = rustix::event::kqueue::kqueue()?;
    fcntl_setfd(&queue, FdFlags::CLOEXEC)?;
    change(number(&queue), 0, libc::EVFILT_USER, libc::EV_ADD | libc::EV_CLEAR, 0, 0)?;
    Ok(queue)
}

pub fn light(queue: Descriptor) {
    let _ = change(queue, 0, libc::EVFILT_USER, 0, libc::NOTE_TRIGGER, 0);
}

/// Takes the events, of which there are at most three.
pub fn take(queue: &OwnedDescriptor, blocks: bool) {
    let no_time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let timeout = if blocks { ptr::null() } else { &raw const no_time };
    let mut events = std::mem::MaybeUninit::<[libc::kevent; 3]>::uninit();
    // SAFETY: there is room for that many events.
    while unsafe { libc::kevent(number(queue), ptr::null(), 0, events.as_mut_ptr().cast(), 3, timeout) } < 0
        && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted
    {}
}
