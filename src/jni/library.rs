//! Loading a user's library, and finding its functions.

use super::error::{Error, Result};
use std::ffi::{CStr, c_void};
use std::mem;

/// The library is never unloaded, since any thread may still be running its code.
pub fn open(name: &CStr) -> Result<*mut c_void> {
    // SAFETY: the name is a C string. The library's constructors are the user's to trust.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    if library.is_null() {
        return Err(failure("check the path, and that the library was linked with -lweft if it uses weft"));
    }
    // The linker binds every library to the first copy of libweft, and each class loader has its own.
    // SAFETY: it was just opened.
    let bound_to = unsafe { find(library, c"weft_self") };
    if bound_to.is_ok_and(|theirs| image_of(theirs) != image_of(open as *const c_void)) {
        return Err(Error::argument(format!(
            "{name:?} is bound to another copy of libweft than this jar's: link it to libweft.so, and \
             put the jar in a class loader that all its users share"
        )));
    }
    Ok(library)
}

/// # Safety
/// `library` is from [`open`].
pub unsafe fn find(library: *mut c_void, symbol: &CStr) -> Result<*mut c_void> {
    // SAFETY: the caller's promise.
    let address = unsafe { libc::dlsym(library, symbol.as_ptr()) };
    if address.is_null() {
        return Err(failure("export the function, as extern \"C\" if it is C++"));
    }
    Ok(address)
}

/// Where the shared object that holds `address` begins.
fn image_of(address: *const c_void) -> *mut c_void {
    // SAFETY: a zeroed `Dl_info` is valid, and the call only fills it in.
    unsafe {
        let mut info = mem::zeroed::<libc::Dl_info>();
        libc::dladdr(address, &mut info);
        info.dli_fbase
    }
}

fn failure(advice: &str) -> Error {
    // SAFETY: `dlerror` gives null, or a C string that lasts until this OS thread next calls the linker.
    let reason = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    Error::argument(format!("{}: {advice}", reason.unwrap_or(c"the symbol is null").to_string_lossy()))
}
