"""The scheduling core's cost for a container: against a bare loop, and as the cluster grows."""

import json
import random
import resource
import subprocess
import tempfile
from pathlib import Path

SIZES = (1_000, 3_000, 10_000)
# Those of scheduler_bench's cases in which an item has a placement and a release.
CASES = [
    f"{case}/{nodes}"
    for case in ("full_cluster", "full_cluster_mixed_sizes", "idle_cluster")
    for nodes in (1_000, 10_000)
]
NODES_PER_LEAF = 10
LEAVES_PER_PARENT = 10
USERS = 200
# Two run on a node at once, so that most containers have to wait.
NODE = "memory=8g,vcores=4"
CONTAINERS_PER_APPLICATION = 100


def output_and_cpu_seconds(command: list) -> tuple[dict, float]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, timeout=3600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr}{done.stdout}")
    spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return json.loads(done.stdout), spent


def time_core(build: Path) -> dict:
    """Nanoseconds for an item, by "case/nodes"."""
    options = ["--benchmark_filter=side_by_side", "--benchmark_format=json"]
    output, _ = output_and_cpu_seconds([build / "tests" / "scheduler_bench", *options])
    (figures,) = output["benchmarks"]
    if figures.get("error_occurred"):
        raise RuntimeError(figures["error_message"])
    return figures


def write_queues(folder: Path, leaves: int) -> None:
    """The tree and the limits of scheduler_bench."""
    parents = [f"p{number}" for number in range(leaves // LEAVES_PER_PARENT)]
    children = [f"q{number}" for number in range(LEAVES_PER_PARENT)]
    keys = {
        "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
        "maximum-applications": 1_000_000,
        "root.queues": ",".join(parents),
    }
    for parent in parents:
        keys[f"root.{parent}.capacity"] = "1w"
        keys[f"root.{parent}.maximum-capacity"] = 80
        keys[f"root.{parent}.queues"] = ",".join(children)
        for leaf in (f"root.{parent}.{child}" for child in children):
            keys[f"{leaf}.capacity"] = "1w"
            keys[f"{leaf}.maximum-capacity"] = 50
            keys[f"{leaf}.ordering-policy"] = "fair"
            keys[f"{leaf}.minimum-user-limit-percent"] = 20
            keys[f"{leaf}.user-limit-factor"] = 2
    properties = "".join(
        f"<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>\n"
        for key, value in keys.items()
    )
    (folder / "capacity-scheduler.xml").write_text(f"<configuration>{properties}</configuration>")


def write_trace(folder: Path, applications: int, leaves: int) -> None:
    dice = random.Random(1)
    rows = ["submit_s,app,user,queue,count,duration_s,memory-mb,vcores"]
    for number in range(applications):
        parent, leaf = divmod(number % leaves, LEAVES_PER_PARENT)
        rows.append(
            f"{dice.uniform(0, 10):.3f},a{number},u{dice.randrange(USERS)},root.p{parent}.q{leaf},"
            f"{CONTAINERS_PER_APPLICATION},{dice.uniform(10, 30):.3f},4096,2"
        )
    (folder / "trace.csv").write_text("\n".join(rows) + "\n")


def time_simulate(build: Path, nodes: int) -> float:
    """Nanoseconds of the whole command for a container, with as many applications as nodes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_queues(folder, nodes // NODES_PER_LEAF)
        write_trace(folder, nodes, nodes // NODES_PER_LEAF)
        command = [build / "heddle", "simulate", "--conf", folder, "--trace", folder / "trace.csv"]
        result, seconds = output_and_cpu_seconds(
            [*command, "--nodes", str(nodes), "--node-resources", NODE, "--json"]
        )
    containers = nodes * CONTAINERS_PER_APPLICATION
    if result["containers_finished"] != containers or result["violations"]:
        raise RuntimeError(f"the replay on {nodes} nodes went wrong: {result['violations']}")
    return seconds * 1e9 / containers


def measure(build: Path, runs: int) -> dict:
    """CPU nanoseconds, in lists with one value a run."""
    cores = []
    replays = {nodes: [] for nodes in SIZES}
    for _ in range(runs):
        cores.append(time_core(build))
        for nodes in SIZES:
            replays[nodes].append(time_simulate(build, nodes))

    def series(name: str) -> list[float]:
        return [figures[name] for figures in cores]

    return {
        "bare_loop": {
            case: {"core_ns": series(case), "bare_ns": series(f"bare_loop/{case.split('/')[1]}")}
            for case in CASES
        },
        "scale": {
            "core": {nodes: series(f"full_cluster_many_queues/{nodes}") for nodes in SIZES},
            "simulate": replays,
        },
    }
