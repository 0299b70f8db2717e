"""What each command, Hadoop method and route costs, at a usual size and at ten times that."""

import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

from .commands import time_commands, time_restarts
from .filled_cluster import FilledCluster
from .hadoop_methods import time_methods
from .inputs import USUAL, Inputs, Size
from .meter import Meter, Timing
from .routes import time_routes

FACTOR = 10
SLOWEST_SHOWN = 10


def time_everything(build: Path, folder: Path, inputs: Inputs, repeats: int) -> dict[str, Timing]:
    with FilledCluster(build / "heddle", folder, inputs) as cluster:
        meter = Meter([cluster.manager, cluster.agent], repeats)
        for part in (time_routes, time_methods, time_commands, time_restarts):
            part(cluster, meter)
        return meter.timings


def measure(build: Path, work: Path, runs: int, seed: int = 1, usual: Size = USUAL) -> dict:
    """By case, then size: a Timing for each run. Each run has a seed of its own."""
    figures: dict = {}
    for run in range(runs):
        for name, size in {"usual": usual, "large": usual.times(FACTOR)}.items():
            timings = time_everything(build, work / f"{name}-{run}", Inputs(size, seed + run), 7)
            for case, timing in timings.items():
                figures.setdefault(case, {}).setdefault(name, []).append(asdict(timing))
    return figures


@dataclass(frozen=True)
class Growth:
    case: str
    usual_ms: float
    large_ms: float
    work: float  # How many times the work there is at the large size.

    @classmethod
    def of(cls, case: str, sizes: dict) -> "Growth":
        def medians(key: str) -> list[float]:
            return [statistics.median(run[key] for run in sizes[n]) for n in ("usual", "large")]

        usual_bytes, large_bytes = medians("answer_bytes")
        # An answer that grows faster than the cluster is a fault, not more work.
        answer = min(max(large_bytes / max(usual_bytes, 1), 1), FACTOR)
        return cls(case, *medians("cpu_ms"), FACTOR if sizes["usual"][0]["input_grows"] else answer)

    @property
    def excess_ms(self) -> float:
        return self.large_ms - self.usual_ms * self.work

    def line(self) -> str:
        return (
            f"| `{self.case}` | {self.usual_ms:.2f} | {self.large_ms:.2f} "
            f"| {self.large_ms / self.usual_ms:.1f} | {self.work:.1f} | {self.excess_ms:.2f} |"
        )


def table(figures: dict) -> str:
    """In Markdown: the slowest cases, and then all of them by their time beyond the work."""
    rows = [Growth.of(case, sizes) for case, sizes in figures.items()]
    orders = {
        "Slowest": sorted(rows, key=lambda row: -row.large_ms)[:SLOWEST_SHOWN],
        "All, the worst growth first": sorted(rows, key=lambda row: -row.excess_ms),
    }
    columns = "Usual, CPU ms | Ten times, CPU ms | Cost × | Work × | Beyond the work, ms"
    return "\n\n".join(
        "\n".join([f"| {title} | {columns} |", "|---" * 6 + "|", *map(Growth.line, listed)])
        for title, listed in orders.items()
    )
