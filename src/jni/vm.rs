//! The JVM that has loaded this library, and attaching OS threads to it.

use super::error::Result;
use crate::scheduler::Carrier;
use jni::objects::{Global, JClass, JStaticMethodID};
use jni::sys::{self, JNI_OK, JNI_VERSION_1_8, JNIEnv};
use jni::{AttachGuard, Env, JavaVM, jni_sig, jni_str};
use std::{ffi::CString, ptr, sync::OnceLock};

pub struct StaticMethod {
    pub class: Global<JClass<'static>>,
    pub id: JStaticMethodID,
}

pub struct Vm {
    vm: JavaVM,
    /// `JobLoop.serve`.
    pub serve: StaticMethod,
    /// `NativeCallback.call`.
    pub callback: StaticMethod,
    pub pins: Global<JClass<'static>>,
}

static VM: OnceLock<Vm> = OnceLock::new();

/// Detaches its OS thread when it is dropped.
struct Attachment(&'static Vm);

impl Drop for Attachment {
    fn drop(&mut self) {
        let vm = self.0.vm.get_raw();
        // SAFETY: the OS thread is ending or has ended its visit, so it has no Java frames.
        unsafe { ((**vm).v1_1.DetachCurrentThread)(vm) };
    }
}

thread_local!(static ATTACHMENT: std::cell::OnceCell<Attachment> = const { std::cell::OnceCell::new() });

impl Vm {
    pub fn initialize(env: &mut Env, jobs: &JClass, callbacks: &JClass, pins: &JClass) -> Result {
        let serve = StaticMethod {
            class: env.new_global_ref(jobs)?,
            id: env.get_static_method_id(jobs, jni_str!("serve"), jni_sig!("(II)Z"))?,
        };
        let callback = StaticMethod {
            class: env.new_global_ref(callbacks)?,
            id: env.get_static_method_id(callbacks, jni_str!("call"), jni_sig!("(JJ)[J"))?,
        };
        let (vm, pins) = (env.get_java_vm()?, env.new_global_ref(pins)?);
        VM.get_or_init(|| Self { vm, serve, callback, pins });
        Ok(())
    }

    /// `None` unless the jar has loaded this library.
    pub fn get() -> Option<&'static Self> {
        VM.get()
    }

    /// Attaches the calling OS thread if need be. That fails if the JVM is out of memory, or has shut down.
    /// The caller must be on the OS thread's own stack.
    pub fn enter<T>(&'static self, f: impl FnOnce(&mut Env) -> T) -> Option<T> {
        let env = self.env().or_else(|| {
            ATTACHMENT.try_with(|attachment| _ = attachment.get_or_init(|| Attachment(self))).ok()?;
            self.attach()
        })?;
        // SAFETY: it is this OS thread's.
        Some(unsafe { with_env(env, f) })
    }

    /// As [`Self::enter`], but it leaves no attachment behind. To detach from a JVM that is exiting never returns,
    /// so an OS thread that is joined at exit must not put that off until its end.
    pub fn visit<T>(&'static self, f: impl FnOnce(&mut Env) -> T) -> Option<T> {
        let _attachment = match self.env() {
            Some(_) => None,
            None => self.attach().map(|_| Attachment(self)),
        };
        // SAFETY: it is this OS thread's.
        self.env().map(|env| unsafe { with_env(env, f) })
    }

    fn env(&self) -> Option<*mut JNIEnv> {
        let (vm, mut env) = (self.vm.get_raw(), ptr::null_mut());
        // SAFETY: `env` is writable.
        (unsafe { ((**vm).v1_2.GetEnv)(vm, &mut env, JNI_VERSION_1_8) } == JNI_OK).then_some(env.cast())
    }

    /// As a daemon, so that the JVM ends with `main`. The jni crate has no call for that.
    #[cold]
    fn attach(&self) -> Option<*mut JNIEnv> {
        let name = match Carrier::current() {
            Some(carrier) => format!("weft-carrier-{}", carrier.index()),
            None => crate::sys::os_thread::own_name()
                .filter(|name| name.starts_with("weft-"))
                .unwrap_or_else(|| "weft-caller".into()),
        };
        let name = CString::new(name).ok()?;
        let mut arguments = sys::JavaVMAttachArgs {
            version: JNI_VERSION_1_8,
            name: name.as_ptr().cast_mut(),
            group: ptr::null_mut(),
        };
        let (vm, mut env) = (self.vm.get_raw(), ptr::null_mut());
        // SAFETY: the pointers are valid for the length of the call.
        let status =
            unsafe { ((**vm).v1_4.AttachCurrentThreadAsDaemon)(vm, &mut env, (&raw mut arguments).cast()) };
        (status == JNI_OK).then_some(env.cast())
    }
}

/// Returns once the JVM is not stopping its threads, as it does to collect garbage.
pub fn pass_safepoint() {
    // Any JNI call that looks at a Java thread waits for that. JVMTI's events would slow virtual threads down.
    Vm::get().and_then(|vm| vm.enter(|env| env.exception_check()));
}

/// A pinned virtual thread may wait for a socket, which only a free carrier would poll.
pub fn poll_sockets() {
    let Some(vm) = Vm::get() else { return };
    vm.enter(|env| {
        let called = env.call_static_method(&vm.serve.class, jni_str!("relieve"), jni_sig!("()V"), &[]);
        called.map(drop).inspect_err(|_| env.exception_clear())
    });
}

/// # Safety
/// `env` is the calling OS thread's, and the caller is on that thread's own stack.
pub unsafe fn with_env<'local, T>(env: *mut JNIEnv, f: impl FnOnce(&mut Env<'local>) -> T) -> T {
    // SAFETY: the caller's promise.
    f(unsafe { AttachGuard::from_unowned(env) }.borrow_env_mut())
}
