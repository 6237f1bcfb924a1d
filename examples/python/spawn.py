"""Spawns and joins native tasks from Python: `python3 spawn.py ./libtasks.so`."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int64, c_uint64, c_void_p

FOREVER = -1

# CDLL lets go of the GIL during a call, so other Python threads run while a join waits.
weft = ctypes.CDLL("libweft.so.0")
weft.weft_spawn.argtypes = [POINTER(c_uint64), c_void_p, c_void_p]
weft.weft_join.argtypes = [c_uint64, POINTER(c_void_p), c_int64]
weft.weft_strerror.restype = c_char_p


def check(status: int) -> None:
    if status < 0:
        raise OSError(-status, weft.weft_strerror(status).decode())


def spawn(task: object, argument: int) -> int:
    """`task` is a C function. It must never be a Python callback, nor call one."""
    thread = c_uint64()
    check(weft.weft_spawn(byref(thread), task, argument))
    return thread.value


def join(thread: int) -> int:
    result = c_void_p()
    check(weft.weft_join(thread, byref(result), FOREVER))
    return result.value or 0


tasks = ctypes.CDLL(sys.argv[1])
threads = [spawn(tasks.slow_square, number) for number in range(10_000)]
print(sum(map(join, threads)))
