#!/usr/bin/env python3
"""Measures weft beside its peers. `make bench-build` builds the programs."""

import argparse
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from runner import chart, table
from runner.catalog import PROGRAMS, WORKLOADS
from runner.measure import FAILED, MISSING, Results, Settings, measure


def words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def names_from(known: list[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        for name in words(text):
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return words(text)

    return names


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def counts(text: str) -> list[int]:
    return sorted({count(word) for word in words(text)})


def parse() -> argparse.Namespace:
    workloads = [w.name for w in WORKLOADS]
    peers = [p.name for p in PROGRAMS if p.role != "weft"]
    built = Path(__file__).resolve().parent.parent / "target" / "bench"
    parser = argparse.ArgumentParser(description=__doc__, epilog="Lists are separated by commas.")
    add = parser.add_argument
    add("workloads", nargs="*", type=names_from(workloads), help=f"{', '.join(workloads)} (default: all)")
    add("--skip", type=names_from(workloads), default=[], metavar="LIST", help="workloads to leave out")
    add("--peers", type=names_from([*peers, "none"]), metavar="LIST", help=f"{', '.join(peers)}, or none")
    add("--carriers", type=counts, metavar="LIST", help="default: 1,2")
    add("--rounds", type=count, default=3, metavar="N", help="runs of each program (default: 3)")
    add("--size", type=positive, default=1, metavar="FACTOR", help="multiplies each workload's size")
    add("--timeout", type=positive, default=10, metavar="SECONDS", help="for a round at size 1 (default: 10)")
    add("--markdown", action="store_true", help="print the table as Markdown")
    add("--svg", type=argparse.FileType("a"), metavar="FILE", help="also draw a chart")
    add("--programs", type=Path, default=built, metavar="DIR", help="where the programs are")
    args = parser.parse_intermixed_args()
    chosen = [name for names in args.workloads for name in names] or workloads
    args.workloads = [w for w in WORKLOADS if w.name in chosen and w.name not in args.skip]
    if not args.workloads:
        parser.error("no workload is left")
    args.peers = args.peers or peers
    return args


def main() -> int:
    args = parse()
    # Unwinding stops the program that is running, which would otherwise go on for ever.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    directory = args.programs.resolve()
    programs = [
        p
        for p in PROGRAMS
        if p.name in ("weft", *args.peers) or (p.role == "weft" and (directory / p.name).exists())
    ]
    settings = Settings(directory, programs, args.rounds, args.size, args.timeout)
    results = Results()
    try:
        for workload in args.workloads:
            for carriers in args.carriers or [1, 2]:
                measure(workload, carriers, settings, results)
    finally:
        # A run that is stopped still shows what it has measured.
        if results.rows:
            print(table.render(results, args.markdown))
    if args.svg:
        # Opened early to report a bad path, but emptied only now: a run that is stopped keeps the old chart.
        with args.svg:
            args.svg.truncate(0)
            args.svg.write(chart.render(results.rows))
    ours = [value for row in results.rows for p, value in row.cells.items() if p.role == "weft"]
    return int(FAILED in ours or MISSING in ours)


if __name__ == "__main__":
    sys.exit(main())
