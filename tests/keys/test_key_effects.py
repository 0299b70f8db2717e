"""Every key that Heddle reads has a demonstration that changing it changes behaviour.

The plan's keys are in plan_keys.txt, the daemons' are here, and shown_elsewhere.txt names the tests
that demonstrate the rest.
"""

import re
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path

import daemon_probes as probes
import pytest
from local_cluster import Cluster, Commands, wait_for

ROOT = Path(__file__).parents[2]
NODE = "yarn.nodemanager."
MANAGER = "yarn.resourcemanager."
CAPACITY = "yarn.scheduler.capacity."
DISKS = NODE + "disk-health-checker."
SCRIPTS = NODE + "health-checker."
EVICTION = NODE + "overallocation.preemption-threshold"

HEALTHY, UNHEALTHY = (probes.node_has("state", state) for state in ("RUNNING", "UNHEALTHY"))
FULL = {DISKS + "max-disk-utilization-per-disk-percentage": 0}
SHORT_OF_ROOM = {DISKS + "min-free-space-per-disk-mb": 1 << 40}
# "program" is a file in each cluster's own folder.
STUB_HADOOP = {"heddle.agent.hadoop-command": "program"}
SCRIPT = {SCRIPTS + "script.path": "program"}
SLOW_SCRIPT = SCRIPT | {SCRIPTS + "script.opts": 100}

# The key, its new value, what then comes about, and the other settings that this needs.
ON_A_CLUSTER: list[tuple[str, object, probes.Probe, Mapping[str, object]]] = [
    ("heddle.manager.threads", 64, probes.has_many_threads, {}),
    ("heddle.manager.io-threads", 64, probes.has_many_threads, {}),
    ("heddle.log.level", "debug", probes.logs_debug_lines, {}),
    (MANAGER + "application.max-tags", 1, probes.refuses_two_tags, {}),
    (MANAGER + "application.max-tag.length", 3, probes.refuses_two_tags, {}),
    (MANAGER + "am.max-attempts", 1, probes.gives_one_attempt, {}),
    (MANAGER + "am.global.max-attempts", 1, probes.gives_one_attempt, {}),
    (MANAGER + "max-completed-applications", 1, probes.forgets_an_ended_job, {}),
    ("yarn.am.liveness-monitor.expiry-interval-ms", 200, probes.fails_a_silent_master, {}),
    (
        MANAGER + "rm.container-allocation.expiry-interval-ms",
        200,
        probes.takes_back_an_unlaunched_container,
        {},
    ),
    (MANAGER + "container-tokens.master-key-rolling-interval-secs", 1, probes.replaces_key(1), {}),
    (MANAGER + "nm-tokens.master-key-rolling-interval-secs", 1, probes.replaces_key(2), {}),
    (
        "heddle.stock-nodes.application-types",
        "TEZ",
        probes.starts_a_master,
        {"heddle.stock-nodes.application-types": "PROBE"},
    ),
    (DISKS + "max-disk-utilization-per-disk-percentage", 0, UNHEALTHY, {}),
    (DISKS + "min-free-space-per-disk-mb", 1 << 40, UNHEALTHY, {}),
    (DISKS + "enable", "false", HEALTHY, FULL),
    (DISKS + "disk-utilization-threshold.enabled", "false", HEALTHY, FULL),
    (DISKS + "disk-free-space-threshold.enabled", "false", HEALTHY, SHORT_OF_ROOM),
    (SCRIPTS + "interval-ms", 50, probes.health_script_runs_again, SCRIPT),
    (SCRIPTS + "script.interval-ms", 50, probes.health_script_runs_again, SCRIPT),
    (SCRIPTS + "timeout-ms", 50, UNHEALTHY, SLOW_SCRIPT),
    (SCRIPTS + "script.timeout-ms", 50, UNHEALTHY, SLOW_SCRIPT),
    (
        NODE + "node-labels.provider.configured-node-partition",
        "ssd",
        probes.node_has("label", "ssd"),
        {},
    ),
    (NODE + "env-whitelist", "OF_THE_AGENT", probes.gives_masters("OF_THE_AGENT=1"), {}),
    (NODE + "admin-env", 'A=1,B="x,y"', probes.gives_masters("B=x,y"), {}),
    (NODE + "admin-env.A", "1", probes.gives_masters("A=1"), {}),
    (NODE + "user-home-dir", "/srv", probes.gives_masters("HOME=/srv"), {}),
    (NODE + "localizer.fetch.thread-count", 5, probes.downloads_five_at_once, STUB_HADOOP),
    ("fs.defaultFS", "hdfs://nn.invalid", probes.downloads_a_plain_path, STUB_HADOOP),
    (
        "heddle.agent.hadoop-command",
        "program",
        probes.downloads_a_plain_path,
        {"fs.defaultFS": "hdfs://nn.invalid", "heddle.agent.hadoop-command": "false"},
    ),
    ("heddle.agent.localizer.max-resource-entries", 2, probes.refuses_a_folder_of_3_mib, {}),
    ("heddle.agent.localizer.max-resource-mb", 2, probes.refuses_a_folder_of_3_mib, {}),
    (NODE + "localizer.cache.target-size-mb", 0, probes.drops_a_cached_file, {}),
    (NODE + "log.retain-seconds", 0, probes.removes_logs, {}),
    (NODE + "sleep-delay-before-sigkill.ms", 60_000, probes.lets_a_task_clean_up, {}),
    (
        "heddle.agent.usage.peak-window-ms",
        0,
        probes.forgets_a_peak,
        {
            "heddle.agent.usage.peak-window-ms": "1h",
            "heddle.agent.usage.youth-ms": 0,
            NODE + "container-monitor.interval-ms": 100,
        },
    ),
]

# Each changes the decisions on USAGE_TRACE.
IN_A_SIMULATION = {
    "heddle.agent.usage.youth-ms": 20_000,
    NODE + "pmem-check-enabled": "false",
    NODE + "container-monitor.enabled": "false",
    NODE + "container-monitor.interval-ms": 7000,
    EVICTION + ".memory": 0.3,
    EVICTION + ".cpu": 0.9,
    EVICTION + "-count.cpu": 20,
}
USAGE_TRACE = """\
submit_s,app,user,queue,count,duration_s,memory-mb,vcores,used_memory-mb,used_vcores
0,idle,ana,default,4,90,1024,1,400,0.65
1,busy,bo,default,1,60,1024,1,400,3
200,steady,ana,default,4,90,1024,1,100,0.65
201,warm,bo,default,1,60,1024,1,100,1.2
400,greedy,bo,default,1,30,1024,1,2000,1
"""


@pytest.mark.parametrize(
    ("key", "value", "probe", "base"), ON_A_CLUSTER, ids=[row[0] for row in ON_A_CLUSTER]
)
def test_a_daemons_key_changes_what_a_cluster_does(tmp_path: Path, key, value, probe, base) -> None:
    with ExitStack() as stack:
        clusters = []
        for name, settings in (("before", base), ("after", {**base, key: value})):
            folder = tmp_path / name
            probes.write_program(
                folder / "program", f'echo >>{folder}/runs; exec sleep "${{1:-0}}"'
            )
            own = {k: folder / v if v == "program" else v for k, v in settings.items()}
            clusters.append(Cluster(folder, nodes=1, settings=own, env={"OF_THE_AGENT": "1"}))
            stack.callback(clusters[-1].stop)
        for cluster in clusters:
            cluster.wait_until_up()
        before, after = map(probe, clusters)
        wait_for(after, f"the effect of {key}", seconds=30)
        assert not before()


def test_an_agents_key_changes_a_simulations_decisions(tmp_path: Path) -> None:
    (tmp_path / "trace.csv").write_text(USAGE_TRACE)
    words = ["simulate", "--trace", tmp_path / "trace.csv", "--nodes", 1]
    words += ["--node-resources", "memory=4g,vcores=4"]
    words += ["--set", NODE + "overallocation.general-utilization-threshold=0.95"]

    def outcome(*more: str) -> object:
        return Commands(tmp_path).json(*words, *more)

    usual = outcome()
    assert outcome("--set", NODE + "vmem-pmem-ratio=9") == usual
    assert [k for k, v in IN_A_SIMULATION.items() if outcome("--set", f"{k}={v}") == usual] == []


def rows_of(name: str) -> list[list[str]]:
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


def declared_keys() -> list[str]:
    """The pattern of each key that Heddle honours."""
    return subprocess.check_output([ROOT / "build/tests/key_reference", "list"], text=True).split()


def demonstrated() -> set[str]:
    """Keys, and the allocation file's elements in angle brackets."""
    shown = {row[0] for row in ON_A_CLUSTER} | set(IN_A_SIMULATION)
    shown |= {key for key, _ in rows_of("shown_elsewhere.txt")}
    for verb, text in rows_of("plan_keys.txt"):
        if verb == "change" and text.startswith("<"):
            shown |= {f"<{name}>" for name in re.findall(r"<(\w+)", text)}
        elif verb == "change":
            shown.add(re.sub(r"^(\.|(?=root\.))", CAPACITY, text.partition("=")[0]))
    return shown


def test_every_declared_key_has_a_demonstration() -> None:
    keys, shown = declared_keys(), demonstrated()
    assert len(keys) > 200
    # A key counts for the most specific pattern that it matches, and no other.
    by_length = sorted(keys, key=len, reverse=True)
    covered = {next((p for p in by_length if fnmatchcase(key, p)), key) for key in shown}
    assert not set(keys) - covered, "\n".join(sorted(set(keys) - covered))


def documented_names(page: str, last_heading: str | None = None) -> list[tuple[str, str]]:
    """What the first column of each table of keys or elements holds, with that column's heading."""
    text = (ROOT / "docs/reference" / page).read_text()
    names, heading = [], ""
    for line in text.partition(last_heading or "\0")[0].splitlines():
        first = line.split("|")[1].strip() if line.startswith("|") else ""
        heading = (heading or first) if line.startswith("|") else ""
        names += [(heading, name) for name in re.findall(r"`([^`]+)`", first)]
    return names


def test_every_documented_key_has_a_demonstration() -> None:
    shown, missing = demonstrated(), []
    for heading, name in documented_names(
        "configuration.md", "## A swap from YARN"
    ) + documented_names("agent-configuration.md"):
        if heading == "Element":
            pattern = f"<{name}>"
        elif heading == "Key":
            # A section gives its keys' common prefix once.
            pattern = "*" + name
        else:
            continue
        if not any(fnmatchcase(key, pattern) for key in shown):
            missing.append(name)
    assert not missing, "\n".join(missing)


def test_each_test_that_is_named_exists_and_its_file_has_the_key() -> None:
    for key, test in rows_of("shown_elsewhere.txt"):
        path, name = test.split("::")
        source = (ROOT / "tests" / path).read_text()
        assert re.search(rf"(def |,\s+){name}[()]", source), test
        assert key.rpartition(".")[2] in source, (key, test)
