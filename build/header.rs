//! Turns `src/ffi`, and the one call from C to Java, into `include/weft.h`.

use std::path::Path;

const HEADER: &str = "include/weft.h";
const JAVA_CALL: &str = "src/jni/callback.rs";
const CONFIG: &str = "build/cbindgen.toml";

pub fn generate() {
    for input in ["src/ffi", JAVA_CALL, CONFIG, HEADER] {
        println!("cargo::rerun-if-changed={input}");
    }
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(CONFIG).expect("the cbindgen settings are valid"))
        .with_src("src/ffi/mod.rs")
        .with_src(JAVA_CALL)
        .generate()
        .expect("cbindgen can read src/ffi")
        .write(&mut text);
    crate::write_if_changed(Path::new(HEADER), &text);
}
