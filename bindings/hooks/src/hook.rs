//! Defining a hook, and finding the function that it replaces.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// Has the loader call a function.
macro_rules! at_load {
    ($function:expr) => {
        const _: () = {
            extern "C" fn run() {
                $function();
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static RUN: extern "C" fn() = run;
        };
    };
}

/// Defines `real`, the function that a hook replaces.
macro_rules! real_function {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        static NEXT: crate::hook::Next = crate::hook::Next::new(concat!(stringify!($name), "\0"));
        // A signal handler could not look it up.
        at_load!(|| NEXT.find());

        #[inline(always)]
        #[allow(dead_code)]
        pub unsafe fn real($($argument: $type),*) -> $result {
            type Function = unsafe extern "C" fn($($type),*) -> $result;
            // SAFETY: a hook has the signature of the function that it replaces.
            unsafe { std::mem::transmute::<*mut std::ffi::c_void, Function>(NEXT.get())($($argument),*) }
        }
    };
}

/// Defines C functions, and beside each a module of the same name, whose `real` is the function that it replaces.
/// The bodies are unsafe code, which may use the arguments as the real function would.
///
/// No frame may need cleaning up while an OS thread is in `real`, since `pthread_cancel` unwinds from there.
macro_rules! hooks_for_all_threads {
    ($($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        pub mod $name {
            #[allow(unused_imports)]
            use super::*;

            real_function!($name($($argument: $type),*) -> $result);
        }

        $(#[$meta])*
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result $body
    )*};
}

/// The same, but OS threads go straight to the real function.
macro_rules! hooks {
    ($($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        hooks_for_all_threads! {$(
            $(#[$meta])*
            fn $name($($argument: $type),*) -> $result {
                #[inline(never)]
                unsafe fn on_virtual_thread($($argument: $type),*) -> $result $body
                if crate::weft::is_virtual() { on_virtual_thread($($argument),*) } else { $name::real($($argument),*) }
            }
        )*}
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump_with_return_address {
    () => {
        "movsd xmm0, [rsp]; jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump_with_return_address {
    () => {
        "fmov d0, x30; b {}"
    };
}

/// [`hooks`] whose bodies know the [`Site`](crate::caller::Site) that they were called from. An unwinder could tell
/// too, but may take the loader's lock. It is passed as a float, whose register none of these functions uses.
macro_rules! hooks_with_site {
    (|$site:ident| $($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[allow(unsafe_op_in_unsafe_fn, clippy::too_many_arguments)]
        pub mod $name {
            use super::*;

            real_function!($name($($argument: $type),*) -> $result);

            pub unsafe extern "C" fn enter($($argument: $type,)* site: f64) -> $result {
                #[inline(never)]
                unsafe fn on_virtual_thread($($argument: $type,)* $site: crate::caller::Site) -> $result $body
                let site = crate::caller::Site(site.to_bits() as usize);
                if crate::weft::is_virtual() { on_virtual_thread($($argument,)* site) } else { real($($argument),*) }
            }
        }

        $(#[$meta])*
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            std::arch::naked_asm!(".cfi_startproc", jump_with_return_address!(), ".cfi_endproc", sym $name::enter)
        }
    )*};
}

/// The next definition of a function, after this library's.
pub struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Next {
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("the name ends with a NUL") };
        Self { name, address: AtomicPtr::new(std::ptr::null_mut()) }
    }

    /// Another library's constructor may call a hook before this one's have run.
    #[inline(always)]
    pub fn get(&self) -> *mut c_void {
        let address = self.address.load(Relaxed);
        if address.is_null() { self.require() } else { address }
    }

    #[cold]
    fn require(&self) -> *mut c_void {
        let address = self.find();
        assert!(!address.is_null(), "weft's hooks: the C library has no {:?}", self.name);
        address
    }

    pub fn find(&self) -> *mut c_void {
        // Before glibc 2.36, `dlsym` gives the oldest version, which has another `pthread_cond_t`.
        let has_older_version = cfg!(target_arch = "x86_64")
            && self.name.to_bytes().starts_with(b"pthread_cond_")
            && self.name != c"pthread_cond_clockwait";
        // SAFETY: the names are C strings.
        let address = unsafe {
            if has_older_version {
                libc::dlvsym(libc::RTLD_NEXT, self.name.as_ptr(), c"GLIBC_2.3.2".as_ptr())
            } else {
                libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr())
            }
        };
        if address.is_null() {
            // SAFETY: it has no preconditions. It clears an error that is not the program's.
            unsafe { libc::dlerror() };
        }
        self.address.store(address, Relaxed);
        address
    }
}
