"""Drives the runner with scripts in place of the programs."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

RUN = Path(__file__).with_name("run.py")


def steady(value: float | str) -> str:
    return f'while echo "$1 {value} ns/op"; do sleep 0.01; done'


class RunnerTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def program(self, name: str, script: str) -> None:
        path = self.directory / name
        path.write_text(f'#!/bin/sh\ncd "$(dirname "$0")"\n{script}\n')
        path.chmod(0o755)

    def bench(self, *args: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        options = ["--programs", str(self.directory), "--carriers", "1", "--rounds", "1", "--markdown"]
        done = subprocess.run(
            [sys.executable, RUN, *options, *args], capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def first_row(self, *args: str, status: int = 0) -> dict[str, str]:
        head, _, row, *_ = self.bench(*args, status=status).stdout.splitlines()
        return {k.strip(): v.strip() for k, v in zip(head.split("|"), row.split("|"), strict=True)}

    def test_the_ratio_is_to_the_best_peer_and_not_to_the_floor(self) -> None:
        for name, value in {"weft": 10, "weft-c++": 20, "go": 50, "tokio": 30, "floor": 5}.items():
            self.program(name, steady(value))
        row = self.first_row("echo")
        self.assertEqual((row["best peer"], row["floor"]), ("tokio", "5.0"))
        self.assertEqual((row["weft vs best"], row["weft-c++ vs best"]), ("3.00x", "1.50x"))

    def test_peers_that_are_missing_or_crash_or_babble_are_not_counted(self) -> None:
        self.program("weft", steady(10))
        self.program("go", "echo yield 1 ns/op; kill -KILL $$")
        self.program("tokio", steady("nan"))
        row = self.first_row("yield")
        self.assertEqual([row[p] for p in ("go", "tokio", "jdk")], ["failed", "failed", "missing"])
        self.assertEqual(row["weft vs best"], "-")

    def test_a_hang_of_weft_fails_the_run(self) -> None:
        self.program("weft", "exec sleep 600")
        self.assertIn("a round took over 0.1 s", self.bench("yield", "--timeout", "0.1", status=1).stdout)

    def test_a_workload_that_a_program_lacks_is_no_failure(self) -> None:
        self.program("weft", "exit 64")
        self.program("go", steady(7))
        self.assertEqual(self.first_row("cond")["go"], "7.0")

    def test_a_peer_is_shown_in_its_better_form(self) -> None:
        self.program("weft", steady(10))
        self.program("may", f'[ "$1" = spawn-eager ] || exit 1; {steady(20)}')
        self.program("boost", f'[ "$1" = spawn ] && v=30 || v=40; {steady("$v")}')
        row = self.first_row("spawn")
        self.assertEqual((row["may"], row["boost"]), ("20.0", "30.0"))

    def test_the_warm_up_is_left_out(self) -> None:
        self.program("weft", f"echo yield 9 ns/op; sleep 1; {steady(1)}")
        self.assertEqual(self.first_row("yield")["weft"], "1.0")

    def test_rounds_are_interleaved_and_the_median_counts(self) -> None:
        script = 'echo {} >>order; n=$(wc -l <order); printf "park $((n * n)) ns\\npark_mem 1 bytes\\n"'
        for name in ("weft", "go"):
            self.program(name, script.format(name))
        self.assertEqual(self.first_row("park", "--rounds", "3")["weft"], "9.0")
        self.assertEqual((self.directory / "order").read_text().split(), ["weft", "go"] * 3)

    def test_a_peer_that_is_far_behind_runs_once(self) -> None:
        script = 'echo {} >>order; printf "park {} ns\\npark_mem 1 bytes\\n"'
        for name, value in {"weft": 100, "go": 100, "tokio": 10, "may": 20}.items():
            self.program(name, script.format(name, value))
        self.bench("park", "--rounds", "2")
        self.assertEqual((self.directory / "order").read_text().split()[4:], ["weft", "tokio", "may"])

    def test_the_size_of_skynet_stays_a_power_of_ten(self) -> None:
        self.program("weft", steady("$2"))
        self.assertEqual(self.first_row("skynet", "--size", "8")["weft"], "10,000,000")

    def test_the_chart_replaces_the_old_one_and_has_a_bar_for_each_result(self) -> None:
        self.program("weft", steady(10))
        self.program("go", steady(40))
        svg = self.directory / "chart.svg"
        svg.write_text("old")
        self.bench("cond", "--svg", str(svg))
        _, weft, go = (bar.attrib["width"] for bar in ElementTree.parse(svg).findall("{*}rect"))
        self.assertEqual(float(go) / float(weft), 4)

    def test_bad_options_are_named(self) -> None:
        for option, value in (
            ("--peers", "erlang"),
            ("--rounds", "0"),
            ("--size", "nan"),
            ("--carriers", "x"),
        ):
            self.assertIn(value, self.bench(option, value, status=2).stderr.splitlines()[-1])
