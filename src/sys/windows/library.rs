//! The loader.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExA, GetProcAddress,
    LoadLibraryW,
};

/// Returns null if it fails.
pub fn open(name: &CStr) -> *mut c_void {
    // SAFETY: the name ends with a NUL. The library's constructors are the user's to trust.
    super::widen(name).map_or(ptr::null_mut(), |name| unsafe { LoadLibraryW(name.as_ptr()) })
}

/// Returns null if it fails.
///
/// # Safety
/// `library` is loaded.
pub unsafe fn find(library: *mut c_void, symbol: &CStr) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { GetProcAddress(library, symbol.as_ptr().cast()) }.map_or(ptr::null_mut(), |address| address as _)
}

/// Why the calling OS thread's [`open`] or [`find`] has just failed.
pub fn failure() -> Option<String> {
    Some(std::io::Error::last_os_error().to_string())
}

/// # Safety
/// `key` is a name, unless `flags` say that it is an address.
unsafe fn module(flags: u32, key: *const u8) -> Option<HMODULE> {
    let mut module = ptr::null_mut();
    // SAFETY: the caller's promise.
    (unsafe { GetModuleHandleExA(flags, key, &mut module) } != 0).then_some(module)
}

/// Looks in a library if it is loaded already, and then keeps it loaded.
pub(super) fn loaded_symbol(library: &CStr, symbol: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: it is a name, and the library is pinned.
    NonNull::new(unsafe { find(module(GET_MODULE_HANDLE_EX_FLAG_PIN, library.as_ptr().cast())?, symbol) })
}

/// Carriers and the fault handler outlive any `FreeLibrary`, so the code must stay mapped.
pub(super) fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: it is an address.
    unsafe { module(flags, stay_loaded as *const u8) };
}

/// Where the image that holds `address` begins.
pub fn base_of(address: usize) -> Option<usize> {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    // SAFETY: it is an address. A null one would stand for the program.
    unsafe { module(flags, NonNull::new(address as *mut u8)?.as_ptr()) }.map(|module| module as usize)
}

/// The path of the image that holds `address`, and the nearest symbol, which this loader does not know.
pub fn names_of(address: usize) -> Option<(String, Option<String>)> {
    let mut path = [0; 1024];
    // SAFETY: the buffer is writable for that length, and the loader checks the handle.
    let len =
        unsafe { GetModuleFileNameW(base_of(address)? as HMODULE, path.as_mut_ptr(), path.len() as u32) };
    Some((String::from_utf16_lossy(&path[..len as usize]), None))
}
