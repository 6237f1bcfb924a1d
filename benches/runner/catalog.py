"""The workloads and the programs that run them."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Figure:
    """One number that a round prints."""

    name: str
    unit: str
    more_is_better: bool = False


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    figures: tuple[Figure, ...]
    # Sizes are multiples of this, so that the work divides evenly among the threads.
    step: int | Literal["power of 10"] = 1000
    # A first round that took this many seconds needs no warm-up. 0: the workload is measured cold.
    warm_after: float = math.inf
    # Seconds added to the timeout: for waiting by design, or for touching gigabytes of fresh memory.
    extra_time: float = 0
    # False where more runs would add only time.
    repeats: bool = True
    # The peers that have it. None: all that are general.
    peers: tuple[str, ...] | None = None
    # What the peers run beside it, where only weft has this form.
    peers_run: Workload | None = None

    def scaled(self, factor: float) -> int:
        wanted = max(1.0, self.size * factor)
        if isinstance(self.step, str):
            return int(10 ** max(2, round(math.log10(wanted))))
        return max(1, round(wanted / self.step)) * self.step


@dataclass(frozen=True)
class Program:
    name: str
    # "floor" is a lower bound, shown but never counted as the best peer.
    role: Literal["weft", "peer", "floor"] = "peer"
    warm_up: float = 0.2
    # Workloads that it also has with children that run at once. The better form counts.
    eager: tuple[str, ...] = ()
    # False if it has only the workloads that name it.
    is_general: bool = True

    def has(self, workload: Workload) -> bool:
        if self.role == "weft":
            return True
        return self.is_general if workload.peers is None else self.name in workload.peers

    def version_of(self, workload: Workload) -> Workload:
        return workload.peers_run if workload.peers_run and self.role != "weft" else workload

    def forms(self, workload: Workload) -> list[str]:
        workload = self.version_of(workload)
        return [workload.name] + ([f"{workload.name}-eager"] if workload.name in self.eager else [])


PROGRAMS = (
    Program("weft", "weft"),
    Program("weft-c++", "weft"),
    Program("weft-java", "weft", warm_up=2),
    Program("go"),
    Program("jdk", warm_up=2),
    Program("tokio"),
    Program("may", eager=("spawn", "skynet")),
    Program("boost", eager=("spawn", "skynet", "graph")),
    Program("openmp", is_general=False),
    Program("floor", "floor", is_general=False),
)


def timed(name: str, size: int, peers: tuple[str, ...] | None = None) -> Workload:
    return Workload(name, size, (Figure(name, "ns/op"),), peers=peers)


PARK = Workload(
    "park",
    1_000_000,
    (Figure("park", "ns/op"), Figure("park_mem", "bytes/task")),
    warm_after=0,
    extra_time=30,
)

WORKLOADS = (
    timed("spawn", 1_000_000),
    Workload("skynet", 1_000_000, (Figure("skynet", "ns/op"),), step="power of 10"),
    timed("yield", 10_000_000),
    Workload("sleep", 100_000, (Figure("sleep", "cpu-ns/op"),)),
    PARK,
    Workload(
        "park_compact",
        1_000_000,
        (Figure("park_compact", "ns/op"), Figure("park_compact_mem", "bytes/task")),
        warm_after=0,
        extra_time=30,
        peers=("go", "jdk", "tokio"),
        peers_run=PARK,
    ),
    timed("pingpong", 1_000_000),
    timed("mpmc", 2_000_000),
    timed("mutex", 5_000_000),
    timed("select", 2_000_000, ("go",)),
    timed("scope", 1_000_000, ("go",)),
    timed("cond", 2_000_000, ("go",)),
    timed("rwlock", 5_000_000, ("go",)),
    timed("pipeline", 50_000, ("go",)),
    timed("graph", 500_000, ("boost",)),
    Workload("parallel_for", 10_000_000, (Figure("parallel_for", "ns/op"),), step=100_000, peers=("openmp",)),
    timed("chain", 2_000_000, ("go", "jdk")),
    timed("forkjoin", 1_000_000, ("go", "jdk")),
    timed("burst", 10_000, ("go", "jdk")),
    timed("feed", 200_000, ("go", "jdk")),
    timed("timeouts", 500_000, ("go", "jdk")),
    timed("deep", 20_000, ("go", "jdk")),
    timed("bulk", 200_000, ("go", "jdk")),
    timed("uneven", 50_000, ("go", "jdk")),
    Workload("wake", 50_000, (Figure("wake_p99", "us"), Figure("wake_p99.9", "us")), peers=("go", "tokio")),
    timed("echo", 300_000, ("go", "jdk", "tokio", "may", "boost", "floor")),
    Workload("pinned", 64, (Figure("pinned", "ms"), Figure("pinned_late", "ms")), step=1, warm_after=1),
    Workload("announced", 64, (Figure("announced", "ms"),), step=1, peers=()),
    timed("checkpoint", 50_000_000, ()),
    Workload("busy", 100, (Figure("busy", "OS threads"),), step=1, warm_after=0, repeats=False, peers=()),
    Workload("dump", 100_000, (Figure("dump", "ms"), Figure("dump_json", "ms")), warm_after=0, peers=()),
    Workload("offload", 64, (Figure("offload", "ms"),), step=1, warm_after=0, peers=()),
    Workload("sleepers", 10_000, (Figure("sleepers", "ms"),), warm_after=0, extra_time=1, peers=()),
    Workload(
        "sleepers_compact",
        1_000_000,
        (Figure("sleepers_compact", "ms"),),
        warm_after=0,
        extra_time=1,
        peers=(),
    ),
    Workload("crowd", 5_000_000, (Figure("crowd", "bytes/task"),), warm_after=0, repeats=False, peers=()),
    Workload("frames", 10_000, (Figure("frames", "%-of-budget"),), warm_after=0, extra_time=1, peers=()),
    Workload("idle", 1, (Figure("idle", "switches/s"),), step=1, warm_after=0, extra_time=3, peers=()),
    Workload(
        "spike",
        200_000,
        (Figure("spike", "% returned", more_is_better=True),),
        warm_after=0,
        extra_time=12,
        repeats=False,
        peers=(),
    ),
)
