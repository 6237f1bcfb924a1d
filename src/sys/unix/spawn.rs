//! Starting an OS thread.
//!
//! One of `std`'s begins by taking the loader's lock, so a plug-in's constructor could not wait for it. It also
//! aborts if there is no memory at that point.

use crate::sys::{Errno, Result, keeping_errno, os::os_thread::set_own_name};
use std::ffi::c_void;
use std::{mem, ptr};

const STACK_SIZE: usize = 2 << 20;

/// Dropping it detaches the OS thread.
pub struct JoinHandle(libc::pthread_t);

// SAFETY: any OS thread may use the id, though some C libraries make it a pointer.
unsafe impl Send for JoinHandle {}

impl JoinHandle {
    pub fn join(self) {
        // SAFETY: the OS thread has been neither joined nor detached.
        unsafe { libc::pthread_join(mem::ManuallyDrop::new(self).0, ptr::null_mut()) };
    }
}

impl Drop for JoinHandle {
    fn drop(&mut self) {
        // SAFETY: as in `join`.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// # Safety
/// What `main` borrows is valid until it returns.
pub unsafe fn spawn<F: FnOnce() + Send>(name: String, main: F) -> Result<JoinHandle> {
    extern "C" fn enter<F: FnOnce()>(parcel: *mut c_void) -> *mut c_void {
        // SAFETY: it is the box below, which was given up.
        let (name, main) = *unsafe { Box::from_raw(parcel.cast::<(String, F)>()) };
        set_own_name(&name);
        main();
        ptr::null_mut()
    }
    let parcel = Box::into_raw(Box::new((name, main)));
    // SAFETY: the attributes are used between their `init` and `destroy`, and a failed start leaves the box here.
    unsafe {
        let (mut id, mut attributes) = (mem::zeroed(), mem::zeroed());
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_SIZE);
        let mut start = |attributes| {
            keeping_errno(|| libc::pthread_create(&mut id, attributes, enter::<F>, parcel.cast()))
        };
        let status = match start(&raw const attributes) {
            // The program's thread-locals do not fit, and the default size allows for them.
            libc::EINVAL => start(ptr::null()),
            status => status,
        };
        libc::pthread_attr_destroy(&mut attributes);
        if status != 0 {
            drop(Box::from_raw(parcel));
            return Err(Errno::AGAIN);
        }
        Ok(JoinHandle(id))
    }
}
