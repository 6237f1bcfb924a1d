//! Makes the library load libweft, from its own folder or from the usual places.
//!
//! Cargo cannot build one shared library before another. So this one is linked against an empty stand-in with
//! libweft's soname, and the symbols are found when it is loaded.

use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let stand_in = Path::new(&env::var("OUT_DIR").expect("cargo sets OUT_DIR")).join("stand-in.so");
    let built = Command::new(env::var("RUSTC_LINKER").as_deref().unwrap_or("cc"))
        .args([
            "-shared",
            "-nostdlib",
            concat!("-Wl,-soname,libweft.so.", env!("CARGO_PKG_VERSION_MAJOR")),
            "-x",
            "c",
            "/dev/null",
            "-o",
        ])
        .arg(&stand_in)
        .status();
    assert!(built.is_ok_and(|status| status.success()), "the linker cannot make {}", stand_in.display());
    let own = "-Wl,-soname,libweft_hooks.so,-rpath,$ORIGIN,-z,nodelete,--no-as-needed";
    println!("cargo::rustc-cdylib-link-arg={own}\ncargo::rustc-cdylib-link-arg={}", stand_in.display());
}
