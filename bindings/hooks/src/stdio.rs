//! The functions that read and write a `FILE`, with the names that glibc's headers turn them into.

use crate::stream::{self, Need};
use crate::weft;
use libc::{FILE, strlen};
use std::ffi::{VaList, c_char, c_int, c_void};

unsafe extern "C" {
    static mut stdin: *mut FILE;
    static mut stdout: *mut FILE;
    fn __vsnprintf_chk(
        to: *mut c_char,
        len: usize,
        flag: c_int,
        room: usize,
        format: Text,
        list: VaList,
    ) -> c_int;
}

type Text = *const c_char;

/// Each names its stream, and what it needs of it.
macro_rules! stream_hooks {
    (@each [$($name:ident)+] $arguments:tt -> $result:ty = $file:expr, $need:expr) => {$(
        stream_hooks!(@one $name $arguments -> $result = $file, $need);
    )+};
    (@one $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $file:expr, $need:expr) => {
        hooks_for_all_threads! {
            fn $name($($argument: $type),*) -> $result {
                stream::call($file, || $need, || $name::real($($argument),*))
            }
        }
    };
    ($($($name:ident)|+ ($($arguments:tt)*) -> $result:ty = $file:expr, $need:expr;)*) => {$(
        stream_hooks!(@each [$($name)+] ($($arguments)*) -> $result = $file, $need);
    )*};
}

/// Each passes its variable arguments on to the hook that takes a list.
macro_rules! variadic_hooks {
    ($($name:ident($($argument:ident: $type:ty),*) = $with_list:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type,)* list: ...) -> c_int {
            // SAFETY: the hook's arguments.
            unsafe { $with_list($($argument,)* list) }
        }
    )*};
}

const ONE_BYTE: Need = Need::Input(1, None);
const ANY_INPUT: Need = Need::Input(usize::MAX, None);

fn line(room: c_int) -> Need {
    Need::Input((room.max(1) - 1) as usize, Some(b'\n'))
}

stream_hooks! {
    fgetc | getc | fgetc_unlocked | getc_unlocked | __uflow(file: *mut FILE) -> c_int = file, ONE_BYTE;
    getchar | getchar_unlocked() -> c_int = stdin, ONE_BYTE;
    fgets | fgets_unlocked(to: *mut c_char, len: c_int, file: *mut FILE) -> *mut c_char = file, line(len);
    __fgets_chk | __fgets_unlocked_chk(to: *mut c_char, room: usize, len: c_int, file: *mut FILE) -> *mut c_char
        = file, line(len);
    getline(to: *mut *mut c_char, room: *mut usize, file: *mut FILE) -> isize
        = file, Need::Input(usize::MAX, Some(b'\n'));
    getdelim | __getdelim(to: *mut *mut c_char, room: *mut usize, end: c_int, file: *mut FILE) -> isize
        = file, Need::Input(usize::MAX, Some(end as u8));
    fread | fread_unlocked(to: *mut c_void, size: usize, count: usize, file: *mut FILE) -> usize
        = file, Need::Input(size.saturating_mul(count), None);
    __fread_chk | __fread_unlocked_chk(to: *mut c_void, room: usize, size: usize, count: usize, file: *mut FILE) -> usize
        = file, Need::Input(size.saturating_mul(count), None);
    vfscanf | __isoc99_vfscanf | __isoc23_vfscanf(file: *mut FILE, format: Text, list: VaList) -> c_int
        = file, ANY_INPUT;
    vscanf | __isoc99_vscanf | __isoc23_vscanf(format: Text, list: VaList) -> c_int = stdin, ANY_INPUT;

    fputc | putc | fputc_unlocked | putc_unlocked(byte: c_int, file: *mut FILE) -> c_int = file, Need::Output(1);
    __overflow(file: *mut FILE, byte: c_int) -> c_int = file, Need::Output(1);
    putchar | putchar_unlocked(byte: c_int) -> c_int = stdout, Need::Output(1);
    fputs | fputs_unlocked(text: Text, file: *mut FILE) -> c_int = file, Need::Output(strlen(text));
    puts(text: Text) -> c_int = stdout, Need::Output(strlen(text) + 1);
    fwrite | fwrite_unlocked(from: *const c_void, size: usize, count: usize, file: *mut FILE) -> usize
        = file, Need::Output(size.saturating_mul(count));
}

hooks_for_all_threads! {
    fn fflush(file: *mut FILE) -> c_int {
        flush(file, || fflush::real(file))
    }

    fn fflush_unlocked(file: *mut FILE) -> c_int {
        flush(file, || fflush_unlocked::real(file))
    }

    fn vfprintf(file: *mut FILE, format: Text, list: VaList) -> c_int {
        let copy = list.clone();
        stream::call(file, || formatted(0, format, copy), || vfprintf::real(file, format, list))
    }

    fn __vfprintf_chk(file: *mut FILE, flag: c_int, format: Text, list: VaList) -> c_int {
        let copy = list.clone();
        stream::call(file, || formatted(flag, format, copy), || __vfprintf_chk::real(file, flag, format, list))
    }

    fn vprintf(format: Text, list: VaList) -> c_int {
        vfprintf(stdout, format, list)
    }

    fn __vprintf_chk(flag: c_int, format: Text, list: VaList) -> c_int {
        __vfprintf_chk(stdout, flag, format, list)
    }
}

variadic_hooks! {
    printf(format: Text) = vprintf;
    fprintf(file: *mut FILE, format: Text) = vfprintf;
    __printf_chk(flag: c_int, format: Text) = __vprintf_chk;
    __fprintf_chk(file: *mut FILE, flag: c_int, format: Text) = __vfprintf_chk;
    scanf(format: Text) = vscanf;
    fscanf(file: *mut FILE, format: Text) = vfscanf;
    __isoc99_scanf(format: Text) = __isoc99_vscanf;
    __isoc99_fscanf(file: *mut FILE, format: Text) = __isoc99_vfscanf;
    __isoc23_scanf(format: Text) = __isoc23_vscanf;
    __isoc23_fscanf(file: *mut FILE, format: Text) = __isoc23_vfscanf;
}

/// `flag` asks for the checks of `_FORTIFY_SOURCE`, which this trial run must not get around.
unsafe fn formatted(flag: c_int, format: Text, list: VaList) -> Need {
    // SAFETY: the hook's arguments, and nothing is stored.
    let len = unsafe { __vsnprintf_chk(std::ptr::null_mut(), 0, flag, 0, format, list) };
    Need::Output(len.try_into().unwrap_or(usize::MAX))
}

/// No stream stands for all of them.
#[inline(always)]
unsafe fn flush(file: *mut FILE, real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the hook's argument.
    unsafe {
        match file.is_null() {
            false => stream::call(file, || Need::Flush, real),
            true if weft::is_in_the_way() => stream::on_helper(real),
            true => real(),
        }
    }
}
