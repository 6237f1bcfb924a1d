"""Gives the programs their turns at a workload, and keeps the results."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from . import process
from .catalog import Figure, Program, Workload
from .process import Sample

MISSING, FAILED, ABSENT = "missing", "failed", "-"

# A peer this far behind another on a workload's first figure cannot become the best: one run is enough.
HOPELESS = 3


@dataclass(frozen=True)
class Settings:
    directory: Path
    programs: list[Program]
    rounds: int
    size: float
    timeout: float


@dataclass
class Entrant:
    """One form of a workload in one program."""

    program: Program
    form: str
    samples: list[Sample] = field(default_factory=list)
    # Why it has no result: MISSING, FAILED or ABSENT.
    excuse: str | None = None

    @property
    def result(self) -> Sample | None:
        return process.median(self.samples) if self.samples and not self.excuse else None


@dataclass(frozen=True)
class Row:
    figure: Figure
    size: int
    carriers: int
    # By program: its median, or its excuse.
    cells: dict[Program, float | str]

    def best_peer(self) -> Program | None:
        values = {p: v for p, v in self.cells.items() if p.role == "peer" and not isinstance(v, str)}
        pick = max if self.figure.more_is_better else min
        return pick(values, key=lambda p: values[p]) if values else None

    def ratio(self, program: Program) -> float | None:
        """How many times better than the best peer the program is."""
        best = self.best_peer()
        if best is None:
            return None
        ours, theirs = self.cells[program], self.cells[best]
        if isinstance(ours, str) or isinstance(theirs, str) or min(ours, theirs) <= 0:
            return None
        return ours / theirs if self.figure.more_is_better else theirs / ours


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def is_hopeless(entrant: Entrant, entrants: list[Entrant]) -> bool:
    mine = entrant.result
    if mine is None or entrant.program.role != "peer":
        return False
    rivals = [e.result for e in entrants if e.program.role == "peer" and e.result]
    return any(mine[0] > HOPELESS * rival[0] for rival in rivals)


def cell(forms: list[Entrant], index: int) -> float | str:
    values = [e.result[index] for e in forms if e.result]
    return min(values) if values else forms[0].excuse or FAILED


def enter(program: Program, workload: Workload, directory: Path) -> list[Entrant]:
    if not program.has(workload):
        return [Entrant(program, workload.name, excuse=ABSENT)]
    if not (directory / program.name).exists():
        return [Entrant(program, workload.name, excuse=MISSING)]
    return [Entrant(program, form) for form in program.forms(workload)]


def measure(workload: Workload, carriers: int, settings: Settings, results: Results) -> None:
    size = workload.scaled(settings.size)
    timeout = settings.timeout * max(1, settings.size) + workload.extra_time
    by_program = {p: enter(p, workload, settings.directory) for p in settings.programs}
    entrants = [e for forms in by_program.values() for e in forms]

    # Each round runs every program, so that a slow spell of the machine falls on all of them.
    for turn in range(settings.rounds if workload.repeats else 1):
        for entrant in [e for e in entrants if not e.excuse and not is_hopeless(e, entrants)]:
            label = f"{entrant.program.name} {entrant.form} at {carriers}"
            if sys.stderr.isatty():
                print(f"{label}, round {turn + 1}\x1b[K", end="\r", file=sys.stderr)
            command = [str(settings.directory / entrant.program.name), entrant.form, str(size), str(carriers)]
            version = entrant.program.version_of(workload)
            try:
                entrant.samples.append(process.run(command, version, entrant.program.warm_up, timeout))
            except process.Unsupported:
                entrant.excuse = ABSENT
            except process.Failed as why:
                entrant.excuse = FAILED
                results.notes.append(f"{label} failed: {why}")
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)

    for index, figure in enumerate(workload.figures):
        results.rows.append(Row(figure, size, carriers, {p: cell(f, index) for p, f in by_program.items()}))
