//! The version, which is written only in `Cargo.toml`.

use std::ffi::c_char;

/// The version of the library that is loaded, such as "1.2.3". WEFT_VERSION is that of this header.
#[unsafe(no_mangle)]
pub extern "C" fn weft_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
