"""The job and node files of Hadoop's Scheduler Load Simulator."""

import json

import pytest
from test_simulate import HEADINGS, NODES, TRACES, needs_traces, run, simulate

__all__ = ["run", "simulate"]

TASK = {"container.duration.ms": 1000}
JOBS = [
    {"num.nodes": 3, "num.racks": 1},
    {
        "job.start.ms": 500,
        "job.id": "sort",
        "job.user": "ana",
        "job.queue.name": "default",
        "job.tasks": [
            {"count": 6, "container.start.ms": 7000, "container.end.ms": 17000},
            {"container.type": "reduce", "duration.ms": "4000", "container.memory-mb": "3072"},
        ],
    },
    {
        "am.type": "dag",
        "job.start.ms": 2000,
        "job.count": 2,
        "job.tasks": [
            {"container.duration.ms": 3000, "container.request.delay": 1500, "container.vcores": 2}
        ],
    },
]
SAME_AS_CSV = f"""{HEADINGS}
0.5,sort,ana,default,6,10,1024,1
10.5,sort,ana,default,1,4,3072,1
3.5,a,default,,1,3,1024,2
3.5,b,default,,1,3,1024,2
"""


def objects(*items, **style):
    return "\n".join(json.dumps(item, **style) for item in items)


def job(*tasks, **more):
    return json.dumps({"job.start.ms": 0, "job.tasks": tasks, **more})


@pytest.mark.parametrize(
    "saved",
    [
        objects(*JOBS),
        "\ufeff" + objects(*JOBS, indent=2).replace("\n", "\r\n"),
        "// {Monday}\n" + objects(*JOBS, indent=2).replace("500,", '500, // a "start}\n/* ] */'),
        json.dumps(JOBS),
    ],
)
def test_sls_jobs_replay_as_the_same_work_in_csv_does(simulate, saved):
    result = simulate(saved, *NODES)
    assert result["containers_finished"] == 9
    assert result == simulate(SAME_AS_CSV, *NODES)


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (job(TASK)[:-2], "line 1: this is not JSON"),
        (job(TASK) + '\n{\n"job.id" 1}', "line 3: this is not JSON"),
        (job(TASK) + "\n\nEOF", 'line 3: "E" stands outside'),
        (job(), "job.tasks is empty"),
        (job(TASK, {}), "line 1, task 2: it needs container.duration.ms"),
        (job({"container.start.ms": 9, "container.end.ms": 1}), "is before"),
        (job({"container.duration.ms": "1,5"}), "not a whole number"),
        (job(TASK | {"container.memory-mb": "4G"}), "not a whole number"),
        (job(TASK | {"container.yarn.io/gpu": 1}), "no node has any"),
        (job(TASK | {"count": 10**7}, **{"job.count": 2}), "limit of 10000000 containers"),
        (job(TASK, **{"job.count": 10**7}), "job.count passes the limit"),
        (job(TASK, **{"job.queue.name": "nowhere"}), "nowhere"),
        ('{"jobID": "job_1", "mapTasks": []}', "rumen2sls"),
        ('{"rack": "r", "nodes": []}', "--node-file"),
        ('{"a":' + "[" * 100_000, "nested more than"),
        ('{"a": 1e999}', "too large"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_sls_jobs_are_refused_with_their_cause(run, trace, cause):
    done = run(trace, *NODES)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("unstated", "at_once"), [([], 2 + 10 + 10), (["--node-resources", "memory=3g"], 2 + 3 + 3)]
)
def test_sls_nodes_have_their_own_size_or_the_usual_one(simulate, tmp_path, unstated, at_once):
    racks = objects(
        {"rack": "a", "nodes": [{"node": "n", "memory-mb": 2048}, {"node": "g", "labels": "x"}]},
        {"rack": "b", "nodes": [{"node": "n"}, {}]},
    )
    (tmp_path / "nodes.json").write_text(racks)
    nodes = ["--node-file", tmp_path / "nodes.json", *unstated]
    for count, waves in [(at_once, 1), (at_once + 1, 2)]:
        result = simulate(job(TASK | {"count": count}), *nodes)
        assert result["makespan_s"] == pytest.approx(waves, abs=0.1)


def test_only_a_later_sls_node_need_have_the_label_and_the_resource_type(simulate, tmp_path):
    special = {"node": "g", "labels": "gpu(exclusive=true)", "yarn.io/gpu": 2}
    (tmp_path / "nodes.json").write_text(objects({"nodes": [{"node": "n"}, special]}))
    trace = job(TASK | {"count": 4, "container.yarn.io/gpu": 1}, **{"job.label.expression": "gpu"})
    result = simulate(trace, "--node-file", tmp_path / "nodes.json")
    assert result["makespan_s"] == pytest.approx(2, abs=0.1)


@needs_traces
@pytest.mark.parametrize("nodes", ["nodes.json", "nodes-with-resources.json"])
@pytest.mark.parametrize("jobs", ["inputsls.json", "sls_dag.json"])
def test_hadoops_own_samples_replay(simulate, tmp_path, jobs, nodes):
    queues = (TRACES.parent / "capacity" / "sls-reservable.xml").read_text()
    (tmp_path / "capacity-scheduler.xml").write_text(queues)
    result = simulate((TRACES / "sls" / jobs).read_text(), "--node-file", TRACES / "sls" / nodes)
    assert [(q["path"], q["containers_finished"]) for q in result["queues"]] == [
        ("root.sls_queue_1", 3),
        ("root.sls_queue_2", 2),
    ]
