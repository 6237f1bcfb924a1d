//! From errors to Java's exceptions.

use super::vm::with_env;
use crate::sys::Errno;
use jni::strings::{JNIStr, JNIString};
use jni::{jni_str, sys::JNIEnv};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// An exception to throw. It is boxed so that a result fits in registers.
pub struct Error(Box<(&'static JNIStr, String)>);

impl Error {
    pub fn argument(message: impl Into<String>) -> Self {
        Self(Box::new((jni_str!("java/lang/IllegalArgumentException"), message.into())))
    }

    pub fn state(message: impl Into<String>) -> Self {
        Self(Box::new((jni_str!("java/lang/IllegalStateException"), message.into())))
    }
}

impl From<Errno> for Error {
    #[cold]
    fn from(errno: Errno) -> Self {
        let message = format!("weft: {}", errno.text().to_string_lossy());
        match errno {
            Errno::NOMEM | Errno::AGAIN => Self(Box::new((jni_str!("java/lang/OutOfMemoryError"), message))),
            _ => Self::state(message),
        }
    }
}

impl From<jni::errors::Error> for Error {
    fn from(error: jni::errors::Error) -> Self {
        Self::state(format!("weft: {error}"))
    }
}

/// The value, or else a stand-in that Java never sees, because an exception is pending.
///
/// # Safety
/// As for [`with_env`].
#[inline(always)]
pub unsafe fn or_throw<T: Default>(env: *mut JNIEnv, result: Result<T>) -> T {
    #[cold]
    unsafe fn throw(env: *mut JNIEnv, Error(error): Error) {
        // SAFETY: the caller's promise.
        unsafe {
            with_env(env, |env| {
                // One that the JVM has thrown says more than ours would.
                if !env.exception_check() {
                    let _ = env.throw_new(error.0, JNIString::new(&error.1));
                }
            });
        }
    }
    result.unwrap_or_else(|error| {
        // SAFETY: the caller's promise.
        unsafe { throw(env, error) };
        T::default()
    })
}
