import json
import os
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TRACES = ROOT.parent / "shared" / "data" / "traces"
HEADINGS = "submit_s,app,user,queue,count,duration_s,memory-mb,vcores"
NODES = ["--nodes", "2", "--node-resources", "memory=4g,vcores=4"]
OVER_ALLOCATE = ["--set", "yarn.nodemanager.overallocation.general-utilization-threshold=0.9"]
needs_traces = pytest.mark.skipif(not TRACES.is_dir(), reason="../shared/data is absent")


@pytest.fixture
def run(tmp_path):
    def simulate(trace, *options):
        path = tmp_path / "trace.csv"
        path.write_bytes(trace.encode() if isinstance(trace, str) else trace)
        command = [os.environ["HEDDLE"], "simulate", "--conf", tmp_path, "--trace", path, "--json"]
        return subprocess.run([*command, *options], capture_output=True, text=True, timeout=600)

    return simulate


@pytest.fixture
def simulate(run):
    def succeed(trace, *options):
        done = run(trace, *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return succeed


def convert(kind, file):
    script = ROOT / "tools" / "replay" / "convert_trace.py"
    return subprocess.check_output([sys.executable, script, kind, TRACES / file], text=True)


def test_waves_of_containers_take_as_long_as_arithmetic_says(simulate):
    # Four fit at a time, so 12 take three waves of 30 s, and wait 0, 30 and 60 s.
    result = simulate(f"{HEADINGS}\n0,nightly,ana,default,12,30,2048,1\n", *NODES)
    assert result["containers_finished"] == 12
    assert result["makespan_s"] == pytest.approx(90, abs=0.1)
    assert result["wait_s"] == pytest.approx({"mean": 30, "p50": 30, "p99": 60}, abs=0.1)
    assert (result["faults_injected"], result["violations"]) == (0, [])


def test_a_later_row_of_an_app_is_asked_for_at_its_own_time(simulate):
    result = simulate(f"{HEADINGS}\n100,a,ana,,1,5,512,1\n10,a,ana,,1,5,1024,2\n", *NODES)
    assert result["makespan_s"] == pytest.approx(95, abs=0.1)


def test_chaos_finishes_everything_and_a_seed_repeats_it(simulate):
    trace = f"{HEADINGS}\n1700000000,a,ana,default,40,3,1024,1\n"
    first, again, other = (simulate(trace, *NODES, "--chaos", "--seed", s) for s in "112")
    assert first["containers_finished"] == other["containers_finished"] == 40
    assert first["faults_injected"] > 0
    assert first == again
    assert first["digest"] != other["digest"]


CLEAN = f"{HEADINGS},used_vcores\n0.5,a b,ana,default,9,2.125,2048,1,0.5\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("used_vcores\n", "used_vcores,Remarks\n").replace("0.5\n", "0.5,checked\n"),
        CLEAN.replace(",", " , ").rstrip(),
        CLEAN.replace(HEADINGS, HEADINGS.upper()),
        CLEAN.replace("a b", '"a, ""b""\nc"').replace("2048", '"2048.0"'),
        "My trace; of May,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
    ],
)
def test_a_trace_as_a_spreadsheet_saves_it_gives_the_same_result(simulate, saved):
    assert simulate(saved, *NODES) == simulate(CLEAN, *NODES)


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        ("", "has no row of headings"),
        (HEADINGS.encode("utf-16"), "is not UTF-8"),
        (HEADINGS.replace(",vcores", ""), "line 1: there is no column vcores"),
        (f"{HEADINGS}\n0,a,ana,default,1,soon,1024,1", "line 2: duration_s is"),
        (f'{HEADINGS},"a\nb"\n0,a,ana,default,1,1,1,1,1x', 'line 3: "a\\nb" is "1x"'),
        (f"{HEADINGS}\n-1,a,ana,default,1,1,1024,1", "line 2: submit_s is"),
        (f"{HEADINGS}\n0,a,ana,default,1.5,1,1024,1", "not a whole number"),
        (f'{HEADINGS}\n0,a,ana,default,1,1,"1,024",1', "thousands or decimals"),
        (HEADINGS.replace(",", "\t") + "\n0,5\ta\tana\t\t1\t1\t2.000\t1", "thousands or decimals"),
        (f"{HEADINGS}\n0,a,ana,default,1,1,1,024,1", "9 cells"),
        (f"{HEADINGS}\n0,a,ana,default,1,1,1024", "vcores is empty"),
        (f'{HEADINGS}\n0,"a,ana,default,1,1,1024,1', "never closed"),
        (f"{HEADINGS}\n0,a,ana,default,99999999,1,1024,1", "from 0 to 10000000"),
        (f"{HEADINGS}\n0,a,ana,,1,1,1,1\n0,a,bob,,1,1,1,1", "another user or queue on line 2"),
        (f"{HEADINGS}\n0,a,ana,nowhere,1,1,1024,1", "nowhere"),
        (f"{HEADINGS}\n0,a,ana,default,1,1,8192,1", "maximum"),
        (f"{HEADINGS},yarn.io/gpu\n0,a,ana,default,1,1,1024,1,1", "no node has any"),
    ],
)
def test_a_bad_trace_is_refused_with_its_cause(run, trace, cause):
    done = run(trace, *NODES)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_a_row_of_totals_is_not_taken_for_a_node(run, tmp_path):
    (tmp_path / "nodes.csv").write_text("node,memory-mb,vcores\nn1,4096,4\nTotal,4096,4\n")
    done = run(CLEAN, "--node-file", tmp_path / "nodes.csv")
    assert done.returncode == 1
    assert "line 3: this looks like a row of totals" in done.stderr


def test_a_container_that_no_single_node_fits_is_reported_and_does_not_hang(run, tmp_path):
    (tmp_path / "nodes.csv").write_text("memory-mb,vcores\n8192,1\n1024,8\n")
    done = run(f"{HEADINGS}\n0,a,ana,default,1,1,8192,8\n", "--node-file", tmp_path / "nodes.csv")
    assert done.returncode == 1
    assert "never finished" in json.loads(done.stdout)["violations"][0]
    again = shlex.split(done.stderr.partition("Repeat it with: ")[2])
    assert again[:4] == ["heddle", "simulate", "--seed", "1"] and "--trace" in again


def test_a_workload_that_uses_all_that_it_asks_for_is_no_later_when_over_allocated(simulate):
    # No two containers end together: chance would decide which end was heard of first,
    # and that alone moves the makespan by a hundredth.
    draw = random.Random(1)
    rows = (
        f"{n},a{n},ana,default,1,{20 + 7 * n + draw.uniform(0, 9):.3f},{1024 * (1 + n % 3)},1"
        for n in range(12)
        for _ in range(5 + n)
    )
    trace = "\n".join([HEADINGS, *rows])
    plain, packed = simulate(trace, *NODES), simulate(trace, *NODES, *OVER_ALLOCATE)
    # Hops between actors take a random few microseconds, which differ between the two runs.
    assert packed["makespan_s"] <= plain["makespan_s"] + 0.05
    assert packed["containers_evicted"] == 0


@pytest.mark.parametrize("seed", range(40))
def test_nor_is_it_when_its_requests_are_rounded_up(simulate, seed):
    dice = random.Random(seed)
    sizes = [100, 1100, 1536, 2100, 3100, 4096]
    # Applications that are submitted in one instant arrive in either order, so none are.
    rows = (
        f"{7 * n + dice.random():.2f},a{n},ana,default,"
        f"{dice.randint(1, 6)},{dice.choice([50, 100, 130])},{dice.choice(sizes)},1"
        for n in range(dice.randint(2, 5))
    )
    trace = "\n".join([HEADINGS, *rows])
    node = ["--nodes", "1", "--node-resources", "memory=8g,vcores=16"]
    # The CapacityScheduler rounds to whole GiB.
    for setting in ["root.queues=default", "root.default.capacity=100"]:
        node += ["--set", f"yarn.scheduler.capacity.{setting}"]
    plain, packed = simulate(trace, *node), simulate(trace, *node, *OVER_ALLOCATE)
    assert packed["makespan_s"] == pytest.approx(plain["makespan_s"], abs=0.05)
    assert packed["containers_evicted"] == 0


@needs_traces
def test_alibabas_149_days_replay_on_its_1523_nodes(simulate, tmp_path):
    nodes = convert("alibaba-nodes", "alibaba-gpu-2023/openb_node_list_all_node.csv")
    assert len(nodes.splitlines()) == 1 + 1523
    (tmp_path / "nodes.csv").write_text(nodes)
    trace = convert("alibaba-tasks", "alibaba-gpu-2023/openb_pod_list_default.csv")
    result = simulate(trace, "--node-file", tmp_path / "nodes.csv")
    assert result["containers_finished"] == 8152
    assert result["makespan_s"] // 86400 == 149


@needs_traces
def test_over_allocation_speeds_the_nextflow_workflow_by_half_and_loses_little(simulate):
    trace = convert("nextflow", "nextflow/trace_rnaseq.csv")
    nodes = ["--nodes", "4", "--node-resources", "memory=128g,vcores=32"]
    plain, packed = simulate(trace, *nodes), simulate(trace, *nodes, *OVER_ALLOCATE)
    assert plain["containers_finished"] == packed["containers_finished"] == 1308
    assert plain["makespan_s"] / packed["makespan_s"] >= 1.5
    assert packed["work_lost_ratio"] < 0.05
