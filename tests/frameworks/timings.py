"""Times real jobs under Heddle's agents or under NodeManagers, and prints the seconds as JSON.
tests/bench/run starts it through isolation.py, with `heddle` or `yarn`."""

import json
import sys
import time

from conformance.clients import spark_home
from conformance.distributed_shell import start_shell
from conformance.test_spark_on_agents import SUMS, java_job
from conformance.web import REST, Web, entries

from .hdfs_site import NODE, SERVICES, HdfsSite, eventually, hdfs_site

IDLE_JOBS, IDLE_TASKS = 2, 14
# It takes 16 MiB of its GiB, and like a job that waits on a database, little CPU.
IDLE_TASK = "dd if=/dev/zero bs=16M count=1 | (sleep 15; sha256sum)"


def reports(site: HdfsSite) -> list[dict]:
    listed = Web(site.web).send("GET", f"{REST}/apps").json["apps"]["app"]
    return sorted(listed, key=lambda each: each["id"])


def span_of_last(site: HdfsSite, count: int = 1) -> float:
    """From the first submission to the last end, by the manager's own clock."""
    eventually(lambda: all(each["finishedTime"] for each in reports(site)), "the end")
    last = reports(site)[-count:]
    assert [each["finalStatus"] for each in last] == ["SUCCEEDED"] * count
    return (max(each["finishedTime"] for each in last) - last[0]["startedTime"]) / 1000


def localization_s(site: HdfsSite, visibility: str) -> float:
    """From the submission of a master with Spark's jars until its program has run."""
    lines = site.clients.hadoop_fs("-stat", "%Y %b %n", "/spark/*").stdout.splitlines()
    resources = {
        name: {"resource": f"{site.hdfs.uri}/spark/{name}", "timestamp": int(changed)}
        | {"size": int(size), "type": "FILE", "visibility": visibility}
        for changed, size, name in map(str.split, lines)
    }
    mark = site.shared / f"ran-{time.time_ns()}"
    spec = {"commands": {"command": f"touch {mark}"}, "local-resources": entries(resources)}
    began = time.time()
    Web(site.web).submit("-", {"am-container-spec": spec, "max-app-attempts": 1}, "ana")
    eventually(mark.exists, "the jars")
    return mark.stat().st_mtime - began


def mapreduce_s(site: HdfsSite, output: str) -> float:
    driver = "org.apache.hadoop.examples.ExampleDriver"
    site.clients.java(driver, "wordcount", "/words", output, user="ana")
    assert site.clients.hadoop_fs("-cat", f"{output}/part*", user="ana").stdout == "warp\t2\n"
    return span_of_last(site)


def spark_s(site: HdfsSite) -> float:
    answer = site.shared / f"sums-{time.time_ns()}"
    site.clients.spark_submit("--deploy-mode", "cluster", *java_job(), answer, user="ana")
    assert answer.read_text() == SUMS
    return span_of_last(site)


def idle_memory_s(site: HdfsSite) -> float:
    script = site.shared / "idle"
    script.write_text(IDLE_TASK)
    tags = ["-application_tags", "heddle.opportunistic=true"]
    jobs = [
        start_shell(site.clients, script, IDLE_TASKS, *tags, user="ana") for _ in range(IDLE_JOBS)
    ]
    assert [each.finish().returncode for each in jobs] == [0] * IDLE_JOBS
    return span_of_last(site, IDLE_JOBS)


def measure(kind: str) -> dict[str, float]:
    settings = {
        SERVICES: "mapreduce_shuffle",
        NODE + "overallocation.general-utilization-threshold": 0.8,
    }
    with hdfs_site(settings) as site:
        (site.shared / "words").write_text("warp warp\n")
        site.clients.hadoop_fs("-put", site.shared / "words", "/words")
        site.clients.hadoop_fs("-put", "-t", 16, spark_home() / "jars", "/spark")
        site.start_heddle(nodes=1) if kind == "heddle" else site.start_yarn(nodes=1)
        figures = {
            "private_jars": localization_s(site, "PRIVATE"),
            "warm_jars": localization_s(site, "PRIVATE"),
        }
        # An agent keeps a user's public and private files alike, so these must be other files.
        site.clients.hadoop_fs("-touch", "/spark/*")
        figures["public_jars"] = localization_s(site, "PUBLIC")
        site.add_nodes(1)
        mapreduce_s(site, "warm-up")
        figures |= {"mapreduce": mapreduce_s(site, "counts"), "spark": spark_s(site)}
        return figures | {"idle_memory": idle_memory_s(site)}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
