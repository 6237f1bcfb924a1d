"""Runs one program once: warms it up, reads its figures, and stops it."""

import os
import re
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .catalog import Workload

# One value for each of the workload's figures.
Sample = tuple[float, ...]

# A program that is asked for this many rounds goes on until it is stopped.
ENDLESS = 1_000_000_000
MEASURE_SECONDS = 0.2


class Failed(Exception):
    """The program crashed, hung, outgrew the machine or printed nonsense."""


class Unsupported(Exception):
    """The program does not have the workload."""


def kibibytes(path: str, field: str) -> int:
    found = re.search(rf"^{field}:\s+(\d+)", Path(path).read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def lines(child: subprocess.Popen[bytes], timeout: float) -> Iterator[str]:
    """The child's output, for as long as each line comes in time and its memory fits the machine."""
    assert child.stdout is not None
    memory_limit = 0.8 * kibibytes("/proc/meminfo", "MemAvailable")
    pending, deadline = b"", time.monotonic() + timeout
    while True:
        if select.select([child.stdout], [], [], 0.25)[0]:
            chunk = os.read(child.stdout.fileno(), 4096)
            if not chunk:
                return
            *whole, pending = (pending + chunk).split(b"\n")
            for line in whole:
                deadline = time.monotonic() + timeout
                yield line.decode(errors="replace")
        if time.monotonic() > deadline:
            raise Failed(f"a round took over {timeout:g} s")
        if kibibytes(f"/proc/{child.pid}/status", "VmRSS") > memory_limit:
            raise Failed(f"it needed over {memory_limit / 2**20:.1f} GiB")


def rounds(output: Iterator[str], workload: Workload) -> Iterator[Sample]:
    values: list[float] = []
    for line in output:
        expected = workload.figures[len(values)].name
        found = re.match(rf"{expected}(?:-eager)? (-?\d+(?:\.\d+)?) ", line)
        if not found:
            raise Failed(f"it printed {line!r} in place of {expected}")
        values.append(float(found[1]))
        if len(values) == len(workload.figures):
            yield tuple(values)
            values = []


def median(samples: list[Sample]) -> Sample:
    return tuple(statistics.median(values) for values in zip(*samples, strict=True))


def after_warm_up(samples: Iterator[Sample], workload: Workload, warm_up: float) -> Sample | None:
    """The median of the rounds that follow the warm-up, or None if they end too soon."""
    start = time.monotonic()
    first = next(samples, None)
    if time.monotonic() - start >= workload.warm_after:
        return first
    while time.monotonic() - start < warm_up:
        if next(samples, None) is None:
            return None
    kept, start = [], time.monotonic()
    for sample in samples:
        kept.append(sample)
        if time.monotonic() - start >= MEASURE_SECONDS:
            return median(kept)
    return None


def run(command: list[str], workload: Workload, warm_up: float, timeout: float) -> Sample:
    """Measures `command`, which lacks only the number of rounds."""
    full = [*command, str(1 if workload.warm_after == 0 else ENDLESS)]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(full, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as child,
    ):
        try:
            sample = after_warm_up(rounds(lines(child, timeout), workload), workload, warm_up)
            if sample is not None:
                return sample
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise Failed("it closed its output and hung") from None
        finally:
            child.kill()
        if status == os.EX_USAGE:
            raise Unsupported
        errors.seek(0)
        # Folders are cut from paths, to leave room for the reason.
        said = " ".join(re.sub(r"(?<!\S)/\S*/", "", errors.read().decode(errors="replace")).split())[:160]
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Failed(f"{ending}: {said}" if said else ending)
