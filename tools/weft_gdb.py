"""gdb commands for weft's threads, in a live process or a core file: `source weft_gdb.py`, then `help weft`.

They only read memory. The library says where its threads are in the string `weft_debug_layout`.
They run on the Python that gdb was built with, which may be as old as 3.11.
"""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gdb
from gdb.unwinder import Unwinder, register_unwinder

# Values of a control block's context that are not a stack pointer.
MOUNTED, FRESH = 0, 1
# Set in it while a compact thread's frames are not on its stack.
AWAY = 2
WORD = 8
PAGE = 4096


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def number(address: int, size: int = WORD) -> int:
    return int.from_bytes(read(address, size), "little")


@dataclass(frozen=True)
class Thread:
    handle: int
    name: str
    state: str
    context: int

    def __str__(self) -> str:
        name = f" {json.dumps(self.name, ensure_ascii=False)}" if self.name else ""
        return f"thread {self.handle}{name} {self.state}"


def thread_at(block: int, layout: dict[str, Any]) -> Thread | None:
    life, bits = number(block + layout["life"]), layout["life_bits"]
    if not life & bits["live"]:
        return None
    context, extras = number(block + layout["context"]), number(block + layout["extras"])
    length = number(extras + layout["name_length"]) if extras else 0
    name = read(number(extras + layout["name_start"]), length) if length else b""
    if life & bits["ended"]:
        state = "ended"
    elif life & bits["unstarted"]:
        state = "unstarted"
    elif context == MOUNTED:
        state = f"running on carrier {number(block + layout['carrier'], 2)}"
    elif context != FRESH and number(block + layout["wait"]):
        state = f"parked in {layout['reasons'][number(block + layout['reason'], 1)]}"
    else:
        state = "ready"
    return Thread(life >> bits["handle_shift"], name.decode(errors="backslashreplace"), state, context)


def find_layout() -> dict[str, Any]:
    try:
        text = gdb.Value(number(int(gdb.parse_and_eval("&weft_debug_layout"))))
        return dict(json.loads(text.cast(gdb.lookup_type("char").pointer()).string()))
    except gdb.error as error:
        raise gdb.GdbError("No weft runtime has started in this process.") from error


def blocks(layout: dict[str, Any]) -> Iterator[int]:
    table = layout["table"]
    for index in range(number(table["first"]), number(table["end"])):
        chunk, place = divmod(index, table["per_chunk"])
        yield number(table["chunks"] + WORD * chunk) + place * layout["size"]


def threads() -> Iterator[Thread]:
    layout = find_layout()
    return filter(None, (thread_at(block, layout) for block in blocks(layout)))


@dataclass(frozen=True)
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


class Graft(Unwinder):
    """Shows a parked thread as the innermost frame's caller, since a core's registers cannot be set."""

    def __init__(self) -> None:
        super().__init__("weft")
        self.context = 0
        self.onto = (0, 0)

    def __call__(self, frame: Any) -> Any:
        pc, sp = frame.read_register("pc"), frame.read_register("sp")
        if not self.context or (int(pc), int(sp)) != self.onto:
            return None
        # What the switch pushed, and how many words that took.
        is_arm = frame.architecture().name().startswith("aarch64")
        names, words = (("x29", "pc", "x19"), 4) if is_arm else (("rbp", "rip", "rbx"), 3)
        saved = {name: number(self.context + WORD * i) for i, name in enumerate(names)}
        saved["sp" if is_arm else "rsp"] = self.context + WORD * words
        info = frame.create_unwind_info(FrameId(gdb.Value(self.context).cast(sp.type), pc))
        for name, value in saved.items():
            info.add_saved_register(name, gdb.Value(value).cast(frame.read_register(name).type))
        return info

    def backtrace(self, context: int, options: str) -> str:
        innermost = gdb.newest_frame()
        self.onto = (innermost.pc(), int(innermost.read_register("sp")))
        borrowed = 1
        while innermost.type() == gdb.INLINE_FRAME and (older := innermost.older()):
            innermost, borrowed = older, borrowed + 1
        try:
            self.context = context
            gdb.invalidate_cached_frames()
            text = "\n" + str(gdb.execute(f"with backtrace past-main -- backtrace {options}", to_string=True))
        finally:
            self.context = 0
            gdb.invalidate_cached_frames()
        return text[text.find(f"\n#{borrowed} ") + 1 :]


class Weft(gdb.Command):
    """Look at weft's threads."""

    def __init__(self) -> None:
        super().__init__("weft", gdb.COMMAND_STACK, prefix=True)


class Threads(gdb.Command):
    """List weft's threads."""

    def __init__(self) -> None:
        super().__init__("weft threads", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        for thread in threads():
            print(thread)


class Backtrace(gdb.Command):
    """Print the stack of a thread that is not running: weft bt ID|NAME|all [full]"""

    def __init__(self) -> None:
        super().__init__("weft bt", gdb.COMMAND_STACK)
        self.graft = Graft()
        register_unwinder(None, self.graft, replace=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        wanted, *options = gdb.string_to_argv(argument) or ["all"]
        chosen = [thread for thread in threads() if wanted in ("all", str(thread.handle), thread.name)]
        if not chosen:
            raise gdb.GdbError(f"There is no thread {wanted}.")
        for thread in chosen:
            print(thread)
            if thread.context & AWAY:
                print("It is compact, and its frames are not in place. A dump shows them.\n")
            elif thread.context > FRESH:
                print(self.graft.backtrace(thread.context, " ".join(options)))
            elif thread.state.startswith("running"):
                print("Its stack is that of its carrier, the OS thread weft-N in `info threads`.\n")


class Gcore(gdb.Command):
    """Save a core file with the threads in it: weft gcore FILE

    gcore alone gives up on a mapping at its first guard region, and so leaves out the stacks."""

    def __init__(self) -> None:
        super().__init__("weft gcore", gdb.COMMAND_FILES)

    def invoke(self, argument: str, from_tty: bool) -> None:
        layout, selected = find_layout(), gdb.selected_thread()
        gdb.execute(f"gcore {argument}")
        starts = [thread.context for thread in threads() if thread.context > FRESH]
        for os_thread in gdb.selected_inferior().threads():
            os_thread.switch()
            starts.append(int(gdb.newest_frame().read_register("sp")))
        selected.switch()
        with open(argument, "r+b") as core:
            headers_at, count = struct.unpack("<32xQ16xH", core.read(58))
            core.seek(headers_at)
            segments = list(struct.iter_unpack("<8xQQ8xQ16x", core.read(56 * count)))

            def save(address: int, size: int) -> bool:
                for offset, start, length in segments:
                    if start <= address < start + length:
                        core.seek(offset + address - start)
                        try:
                            return core.write(read(address, size)) > 0
                        except gdb.MemoryError:
                            break
                return False

            for block in blocks(layout):
                save(block, layout["size"])
            for start in starts:
                page = start - start % PAGE
                while save(page, PAGE):
                    page += PAGE


Weft()
Gcore()
Threads()
Backtrace()
