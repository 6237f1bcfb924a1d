//! Loading a user's library, and finding its functions.

use super::error::{Error, Result};
use crate::sys::library::{self as loader, base_of};
use std::ffi::{CStr, c_void};

/// The library is never unloaded, since any thread may still be running its code.
pub fn open(name: &CStr) -> Result<*mut c_void> {
    let library = loader::open(name);
    if library.is_null() {
        return Err(failure("check the path, and that the library was linked with -lweft if it uses weft"));
    }
    // The linker binds every library to the first copy of libweft, and each class loader has its own.
    // SAFETY: it was just opened.
    let bound_to = unsafe { find(library, c"weft_self") };
    if bound_to.is_ok_and(|theirs| base_of(theirs as usize) != base_of(open as *const () as usize)) {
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
    let address = unsafe { loader::find(library, symbol) };
    if address.is_null() {
        return Err(failure("export the function, as extern \"C\" if it is C++"));
    }
    Ok(address)
}

fn failure(advice: &str) -> Error {
    Error::argument(format!("{}: {advice}", loader::failure().as_deref().unwrap_or("the symbol is null")))
}
