//! Starting an OS thread.
//!
//! One of `std`'s begins by taking the loader's lock, so a plug-in's constructor could not wait for it. It also
//! aborts if there is no memory at that point.

use crate::sys::os::os_thread::{LONGEST_NAME, set_own_name, undo_inherited_cpus};
use crate::sys::{Errno, Result, keeping_errno};
use std::ffi::{CStr, c_void};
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
pub unsafe fn spawn(name: String, main: impl FnOnce() + Send) -> Result<JoinHandle> {
    let (mut short_name, undo_inherited_cpus) = ([0; LONGEST_NAME + 1], undo_inherited_cpus());
    let len = name.floor_char_boundary(LONGEST_NAME);
    short_name[..len].copy_from_slice(&name.as_bytes()[..len]);
    let main = move || {
        undo_inherited_cpus();
        set_own_name(CStr::from_bytes_until_nul(&short_name).unwrap_or_default());
        main();
    };
    // SAFETY: the caller's promise.
    unsafe { create(main) }
}

/// # Safety
/// As for [`spawn`].
unsafe fn create<F: FnOnce() + Send>(main: F) -> Result<JoinHandle> {
    extern "C" fn enter<F: FnOnce()>(parcel: *mut c_void) -> *mut c_void {
        // SAFETY: it is the box below, which was given up.
        let main = *unsafe { Box::from_raw(parcel.cast::<F>()) };
        main();
        ptr::null_mut()
    }
    let parcel = Box::into_raw(Box::new(main));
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
