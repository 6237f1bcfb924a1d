//! The loader.

use std::ffi::{CStr, c_char, c_void};

/// Returns null if it fails.
pub fn open(name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string. The library's constructors are the user's to trust.
    unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) }
}

/// Returns null if it fails.
///
/// # Safety
/// `library` is loaded.
pub unsafe fn find(library: *mut c_void, symbol: &CStr) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { libc::dlsym(library, symbol.as_ptr()) }
}

/// Why the calling OS thread's [`open`] or [`find`] has just failed.
pub fn failure() -> Option<String> {
    // SAFETY: `dlerror` gives null, or a C string that lasts until this OS thread next calls the loader.
    unsafe { text(libc::dlerror()) }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

fn ask_about(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: a zeroed record is valid, and the call only fills it in.
    unsafe {
        let mut info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0).then_some(info)
    }
}

/// Where the image that holds `address` begins.
pub fn base_of(address: usize) -> Option<usize> {
    ask_about(address).map(|info| info.dli_fbase as usize)
}

/// The path of the image that holds `address`, and the nearest symbol.
pub fn names_of(address: usize) -> Option<(String, Option<String>)> {
    let info = ask_about(address)?;
    // SAFETY: the loader gives null pointers or C strings.
    unsafe { Some((text(info.dli_fname)?, text(info.dli_sname))) }
}
