"""weft under other people's tools: sanitizers, Valgrind, gdb and a JSON parser. `make test-tools` runs it."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
AWKWARD = 'a"b\nc\\xff'
# Sanitizers of this age cannot start under the widest address space randomization.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")
VALGRIND = ("valgrind", "-q", "--error-exitcode=7", "--fair-sched=yes", "--leak-check=full")


def subject(build: str) -> str:
    return str(ROOT / "target/tests/tools" / build)


def run(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"WEFT_CARRIERS": "2"} | variables
    return subprocess.run(
        command, env=environment, capture_output=True, errors="replace", timeout=120, check=False
    )


class Checkers(unittest.TestCase):
    def check_silent(self, *command: str) -> None:
        for carriers in ("1", "2"):
            result = run(*command, "correct", WEFT_CARRIERS=carriers)
            self.assertEqual((result.returncode, result.stderr), (0, ""), result.stderr)

    def check_caught(self, command: tuple[str, ...], *words: str) -> None:
        result = run(*command, WEFT_CARRIERS="1")
        self.assertNotEqual(result.returncode, 0)
        for word in words:
            self.assertIn(word, result.stderr)

    def test_address_sanitizer(self) -> None:
        program = (*FIXED_ADDRESSES, subject("address"))
        self.check_silent(*program)
        self.check_caught((*program, "overflow"), "stack-buffer-overflow", "'small'")
        self.check_caught((*program, "use-after-free"), "heap-use-after-free", "in use_after_free")

    def test_address_sanitizer_with_exceptions(self) -> None:
        setting = "ASAN_OPTIONS=detect_stack_use_after_return=1"
        self.check_silent("env", setting, *FIXED_ADDRESSES, subject("exceptions"))

    def test_thread_sanitizer(self) -> None:
        program = (*FIXED_ADDRESSES, subject("thread"))
        self.check_silent(*program)
        self.check_caught((*program, "race"), "data race", "increment")

    def test_valgrind(self) -> None:
        program = (
            *VALGRIND,
            "--errors-for-leak-kinds=definite",
            "--show-leak-kinds=definite",
            subject("plain"),
        )
        self.check_silent(*program)
        self.check_caught((*program, "use-after-free"), "Invalid write", "use_after_free")


class Stacks(unittest.TestCase):
    def test_backtrace_ends_at_the_entry(self) -> None:
        self.assertEqual(run(subject("plain"), "backtrace").stdout, "2\n")

    def test_gdb_in_a_live_process_and_a_core_file(self) -> None:
        gdb = ("gdb", "-nx", "-batch", "-x", str(ROOT / "tools/weft_gdb.py"))
        look = ("-ex", "weft threads", "-ex", "weft bt all")
        with tempfile.TemporaryDirectory() as folder:
            stop = ("-ex", "break stop_here", "-ex", "run stuck", "-ex", f"weft gcore {folder}/core")
            back_in_main = ("-ex", "finish", "-ex", "finish")
            live = run(*gdb, *stop, *back_in_main, *look, subject("plain"))
            dead = run(*gdb, *look, subject("plain"), f"{folder}/core")
        for result in (live, dead):
            text = result.stdout + result.stderr
            self.assertIn(f"{json.dumps(AWKWARD)} parked in sleep", text)
            self.assertIn(f"{json.dumps(AWKWARD)} running on carrier", text)
            self.assertRegex(text, r"inner \(depth=0.*\n.*inner \(depth=1.*\n.*inner \(depth=2.*\n.* outer ")
            self.assertNotIn("Backtrace stopped", text)

    def test_json_of_a_dump_a_summary_and_a_trace(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = run(subject("plain"), "stuck", WEFT_TRACE=f" {folder}/Trace-%p.json ")
            [file] = Path(folder).glob("Trace-[0-9]*.json")
            events = json.loads(file.read_text())
        dump, summary = map(json.loads, result.stdout.splitlines())
        sleeper, reader = sorted(dump["threads"], key=lambda thread: thread["state"])
        [site] = summary["sites"]
        self.assertEqual((sleeper["name"], sleeper["waits_for"]), (AWKWARD, "sleep"))
        self.assertEqual(
            (reader["system_call"], site["system_call"], site["kind"]), ("read", "read", "blocked")
        )
        # The program is not optimized, and the kernel does not tell a blocked thread's frame pointer.
        for stack in (dump["stacks"][sleeper["stack"]], dump["stacks"][reader["stack"]], site["stack"]):
            self.assertEqual([frame["function"] for frame in stack[-4:]], ["inner"] * 3 + ["outer"])
        begun = [event["name"] for event in events if event["ph"] == "B"]
        self.assertEqual(begun, [AWKWARD, AWKWARD, "blocked in the OS, in read"])
        self.assertIn(f"carrier {reader['carrier']} pins", [event["args"].get("name") for event in events])
