//! Turns `src/ffi`, and the one call from C to Java, into `include/weft.h`.

use std::path::Path;

const HEADER: &str = "include/weft.h";
const JAVA_CALL: &str = "src/jni/callback.rs";
const CONFIG: &str = "build/cbindgen.toml";

const VERSION_MACROS: &str = concat!(
    "\n\n/**\n * The version of this header. weft_version gives that of the library.\n */",
    concat!("\n#define WEFT_VERSION \"", env!("CARGO_PKG_VERSION"), "\""),
    concat!("\n#define WEFT_VERSION_MAJOR ", env!("CARGO_PKG_VERSION_MAJOR")),
    concat!("\n#define WEFT_VERSION_MINOR ", env!("CARGO_PKG_VERSION_MINOR")),
    concat!("\n#define WEFT_VERSION_PATCH ", env!("CARGO_PKG_VERSION_PATCH")),
);

pub fn generate() {
    for input in ["src/ffi", JAVA_CALL, CONFIG, HEADER] {
        println!("cargo::rerun-if-changed={input}");
    }
    let mut config = cbindgen::Config::from_file(CONFIG).expect("the cbindgen settings are valid");
    config.after_includes.get_or_insert_default().push_str(VERSION_MACROS);
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/ffi/mod.rs")
        .with_src(JAVA_CALL)
        .generate()
        .expect("cbindgen can read src/ffi")
        .write(&mut text);
    crate::write_if_changed(Path::new(HEADER), &text);
}
