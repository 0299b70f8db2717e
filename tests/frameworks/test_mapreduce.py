"""MapReduce and Tez, with the shuffle that agents host."""

import random
from collections import Counter

from conformance.hadoop_install import java_command
from conformance.process import Process
from local_cluster import http_get

from . import packages
from .hdfs_site import HdfsSite, application_of, eventually
from .isolation import UIDS

ROWS = 200_000


def start_example(site: HdfsSite, *words: object) -> Process:
    command = java_command("org.apache.hadoop.examples.ExampleDriver", site.conf, log_level="INFO")
    return site.clients.start("mapreduce", [*command, *words], "ana")


def output_of(client: Process) -> str:
    done = client.finish()
    assert done.returncode == 0, client.log_tail()
    return done.stdout + done.stderr


def without_agents(site: HdfsSite, client: Process, until: str) -> None:
    for node in site.nodes:
        node.kill_alone()
    try:
        client.wait_for_output(until)
    finally:
        for node in site.nodes:
            node.start()
    site.wait_for_agents()


def test_terasort_with_the_agents_killed_during_the_shuffle(site: HdfsSite) -> None:
    output_of(start_example(site, "teragen", ROWS, "unsorted"))
    client = start_example(
        site, "terasort", "-Dmapreduce.job.reduce.slowstart.completedmaps=1", "unsorted", "sorted"
    )
    app = application_of(client)

    def has_only_the_reducer() -> bool:
        states = [each["state"] for each in site.containers(app) if each["started_ms"]]
        return Counter(states) == {"COMPLETE": 2, "RUNNING": 2}

    client.wait_until(has_only_the_reducer, "the reducer")
    outputs = list(site.dir.glob(f"node-*/work/*/usercache/ana/appcache/{app}/output/*/file.out"))
    assert [each.stat().st_uid for each in outputs] == [UIDS["ana"]] * 2
    assert (
        "denied"
        in site.heddle(
            "run",
            "--",
            "cat",
            outputs[0],
            status=1,
            env={"HADOOP_USER_NAME": "bo"},
            cwd=site.shared,
        ).stderr
    )
    without_agents(site, client, until="reduce 100%")
    report = output_of(client)
    for counter in (
        "Launched map tasks=2",
        "Launched reduce tasks=1",
        "Failed Shuffles=0",
        f"Reduce output records={ROWS}",
    ):
        assert counter in report

    rows = site.dir / "sorted"
    site.clients.hadoop_fs("-get", "sorted/part-r-00000", rows, user="ana")
    site.clients.hadoop_fs("-getmerge", "unsorted/part-*", site.dir / "unsorted", user="ana")
    unsorted = (site.dir / "unsorted").read_bytes()
    assert rows.read_bytes() == b"".join(
        sorted(unsorted[at : at + 100] for at in range(0, 100 * ROWS, 100))
    )
    assert "about to shuffle output of map" in site.logs_afterwards(app)

    # A link to the node leads on to the JobHistory server, once the logs have left.
    main = "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"
    command = java_command(main, site.conf, packages.history_server() / "all.jar", log_level="INFO")
    history = site.clients.start(
        "history", [*command, f"-Dmapreduce.jobhistory.webapp.address={site.history}"]
    )
    history.wait_for_output("Web app jobhistory started")
    eventually(lambda: not list(site.dir.glob(f"node-*/logs/*/{app}")), "the cleaning")
    master = site.containers(app)[0]
    [address] = [
        each["http_address"]
        for each in site.json("nodes")["nodes"]
        if each["node"] == master["node"]
    ]
    assert "Created MRAppMaster" in http_get(
        f"http://{address}/node/containerlogs/{master['id']}/ana/syslog?start=0"
    )
    history.stop()
    assert "Created MRAppMaster" in site.heddle("logs", app, "--file", "syslog").stdout


def test_tez_counts_words_with_the_agents_killed_during_the_shuffle(site: HdfsSite) -> None:
    words = random.Random(1).choices([f"w{number}" for number in range(50)], k=20_000)
    (site.shared / "words").write_text("\n".join(words))
    site.clients.hadoop_fs("-put", site.shared / "words", "words", user="ana")
    site.clients.hadoop_fs("-put", packages.tez() / "lib", "/tez")
    settings = {
        "tez.lib.uris": f"{site.hdfs.uri}/tez",
        "tez.use.cluster.hadoop-libs": "true",
        "tez.am.resource.memory.mb": 1024,
        "tez.task.resource.memory.mb": 512,
        "tez.runtime.io.sort.mb": 16,
        # The defaults name a collector that the tests' Java has replaced.
        "tez.am.launch.cmd-opts": "-Xmx512m",
        "tez.task.launch.cmd-opts": "-Xmx400m",
        "tez.runtime.optimize.local.fetch": "false",
    }
    command = java_command(
        "org.apache.tez.examples.ExampleDriver",
        site.conf,
        packages.tez() / "all.jar",
        log_level="INFO",
    )
    options = [f"-D{key}={value}" for key, value in settings.items()]
    client = site.clients.start(
        "tez", [*command, "orderedwordcount", *options, "words", "counts"], "ana"
    )
    app = application_of(client)
    client.wait_until(lambda: len(site.containers(app, state="RUNNING")) > 1, "a task")
    without_agents(site, client, until="DAG completed")
    assert "FinalState=SUCCEEDED" in output_of(client)

    rows = [
        line.split()
        for line in site.clients.hadoop_fs("-cat", "counts/part*", user="ana").stdout.splitlines()
    ]
    assert {word: int(count) for word, count in rows} == Counter(words)
    assert [int(count) for _, count in rows] == sorted(Counter(words).values())
    assert "mapOutput?job=" in site.logs_afterwards(app)
