//! Generates the C header and the JNI glue, and tells the linker what the shared library needs.

#[path = "build/header.rs"]
mod header;
#[path = "build/jni.rs"]
mod jni;

use std::{env, fs, path::Path};

/// Only a new major version may break the ABI.
const SONAME: &str = concat!("libweft.so.", env!("CARGO_PKG_VERSION_MAJOR"));
/// The C functions that `src/sys/unhooked.rs` replaces.
const UNHOOKED: [&str; 9] = [
    "clock_nanosleep",
    "close",
    "nanosleep",
    "pthread_join",
    "read",
    "sched_yield",
    "syscall",
    "write",
    "writev",
];

fn main() {
    header::generate();
    jni::generate();
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // Carriers and the fault handler outlive any `dlclose`, so the code must stay mapped.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{SONAME},-z,nodelete");
        link_soname();
        for name in UNHOOKED {
            println!(
                "cargo::rustc-cdylib-link-arg=-Wl,--wrap={name},--defsym=__wrap_{name}=weft_unhooked_{name}"
            );
        }
    }
}

/// Lets a program that was linked against the build folder load the library from it.
fn link_soname() {
    let out = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    let builds = Path::new(&out).ancestors().find(|folder| folder.ends_with("build"));
    let link = builds.expect("OUT_DIR lies in the profile's `build` folder").with_file_name(SONAME);
    if link.symlink_metadata().is_err() {
        #[cfg(unix)]
        std::os::unix::fs::symlink("libweft.so", link).expect("the build folder is writable");
    }
}

/// Leaves an equal file alone, so that nothing which depends on it is rebuilt.
fn write_if_changed(path: &Path, contents: &[u8]) {
    if fs::read(path).ok().as_deref() != Some(contents) {
        fs::write(path, contents).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    }
}
