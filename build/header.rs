//! Turns `src/ffi` into `include/weft.h`.

use std::path::Path;

const HEADER: &str = "include/weft.h";
const CONFIG: &str = "build/cbindgen.toml";

pub fn generate() {
    for input in ["src/ffi", CONFIG, HEADER] {
        println!("cargo::rerun-if-changed={input}");
    }
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(CONFIG).expect("the cbindgen settings are valid"))
        .with_src("src/ffi/mod.rs")
        .generate()
        .expect("cbindgen can read src/ffi")
        .write(&mut text);
    crate::write_if_changed(Path::new(HEADER), &text);
}
