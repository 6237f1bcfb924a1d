//! The way in from Java, and the way back.
//!
//! Java keeps each job in a numbered [slot](slots), and the scheduler queues the number. A carrier that meets one
//! enters Java and [stays there](jobs), asking for the next. Java code only ever runs on a carrier's own stack.
//!
//! There is no `JNI_OnLoad`: the JVM would also find it through any user's library that links this one.

mod callback;
mod error;
mod jobs;
mod library;
mod natives;
mod pins;
mod slots;
mod vm;

/// The `Java_dev_weft_Native_*` functions, which `build/jni.rs` writes from [`natives`].
///
/// The JVM is their only caller, and passes its own `env`. `dev.weft` vouches for the other arguments.
#[allow(clippy::undocumented_unsafe_blocks)]
mod entries {
    use super::{error::or_throw, natives, vm::with_env};
    use jni::objects::{JByteBuffer, JClass, JLongArray, JObject, JString};
    use jni::sys::JNIEnv;

    include!(concat!(env!("OUT_DIR"), "/jni_entries.rs"));
}
