from pathlib import Path

import pytest
from hadoop_files import capacity_scheduler, properties, write_folder
from local_cluster import Commands

CLUSTER = ("--cluster", "memory=16g,vcores=16")


def folder_of(tmp_path: Path, files: dict[str, str]) -> Commands:
    return Commands(write_folder(tmp_path / "conf", files))


def test_effective_values_need_the_size_of_the_cluster(tmp_path: Path) -> None:
    queues = capacity_scheduler({"etl": 25, "adhoc": 75}, {"root.etl.maximum-capacity": 50})
    folder = folder_of(tmp_path, {"capacity-scheduler.xml": queues})

    report = folder.json("check", *CLUSTER)
    assert (report["ok"], report["errors"]) == (True, [])
    assert [queue["path"] for queue in report["queues"]] == [
        "root",
        "root.etl",
        "root.adhoc",
    ]
    etl = report["queues"][1]
    assert etl["min"] == {"memory-mb": 4096, "vcores": 4}
    assert etl["max"] == {"memory-mb": 8192, "vcores": 8}
    assert etl["max_applications"] == 2500
    assert etl["master_limit"]["memory-mb"] == 1024

    assert "min" not in folder.json("check")["queues"][1]
    assert ["root.etl", "25%", "50%", "fifo"] in [
        line.split() for line in folder.heddle("check").stdout.splitlines()
    ]


def test_an_allocation_file_gives_fair_shares(tmp_path: Path) -> None:
    queues = "<allocations><queue name='a'><weight>3</weight></queue><pool name='b'/></allocations>"
    report = folder_of(tmp_path, {"fair-scheduler.xml": queues}).json("check", *CLUSTER)
    assert [queue["fair_share"]["memory-mb"] for queue in report["queues"]] == [
        16384,
        12288,
        4096,
    ]


def test_every_fault_is_reported_at_once_with_its_place(tmp_path: Path) -> None:
    folder = folder_of(
        tmp_path,
        {
            "capacity-scheduler.xml": capacity_scheduler({"a": 60, "b": 60}, {"root.a.stat": "x"}),
            "core-site.xml": properties({"hadoop.security.authentication": "kerberos"}),
        },
    )
    report = folder.json("check", status=1)
    assert report["ok"] is False
    assert [error.split()[0] for error in report["errors"]] == [
        "capacity-scheduler.xml:3:",
        "core-site.xml:3:",
    ]
    assert any("root.a.state?" in warning for warning in report["warnings"])

    done = folder.heddle("check", status=1)
    assert done.stdout == ""
    assert all(error in done.stderr for error in report["errors"])


def test_a_malformed_cluster_size_is_wrong_usage(tmp_path: Path) -> None:
    assert (
        "--cluster" in folder_of(tmp_path, {}).heddle("check", "--cluster", "4g", status=2).stderr
    )


def test_settings_that_cannot_do_what_they_seem_to_are_named(tmp_path: Path) -> None:
    settings = {
        "yarn.nodemanager.overallocation.preemption-threshold.memory": 0.6,
        "yarn.scheduler.capacity.root.a.acl_administer_queue": "ana",
        "hadoop.ssl.enabled": "true",
    }
    others = {
        "yarn.nodemanager.overallocation.general-utilization-threshold": 0.9,
        "yarn.scheduler.capacity.root.queues": "a",
        "yarn.scheduler.capacity.root.a.capacity": 100,
    }
    commands = folder_of(tmp_path, {"yarn-site.xml": properties(settings | others)})
    warnings = "\n".join(commands.json("check")["warnings"])
    assert [key for key in settings if key not in warnings] == []


def warnings_for(tmp_path: Path, site: dict[str, object]) -> list[str]:
    return folder_of(tmp_path, {"yarn-site.xml": properties(site)}).json("check")["warnings"]


@pytest.mark.parametrize(
    ("key", "value", "harmless", "says"),
    [
        ("resourcemanager.hostname", "rm.invalid", "localhost", "heddle.trusted-networks"),
        ("resourcemanager.bind-host", "0.0.0.0", "::1", "heddle.trusted-networks"),
        ("resourcemanager.address", "192.0.2.1:8032", "127.0.0.2:8032", "heddle.trusted-networks"),
        ("resourcemanager.address", "[2001:db8::1]:8032", "[::1]:8032", "heddle.trusted-networks"),
        ("resourcemanager.recovery.enabled", "TRUE", "false", "running applications"),
        ("resourcemanager.work-preserving-recovery.enabled", "false", "true", "stop all their"),
        ("node-labels.enabled", "true", "False", "-replaceLabelsOnNode"),
        ("scheduler.configuration.store.class", "leveldb", "file", "queue edits"),
        ("timeline-service.enabled", "true", "false", "publishes nothing"),
        ("system-metrics-publisher.enabled", "true", "false", "publishes nothing"),
        ("log-aggregation-enable", "true", "false", "agents keep them on the node"),
        ("nodemanager.aux-services", "spark_shuffle", "", "heddle-stock-nodes"),
        ("nodemanager.runtime.linux.allowed-runtimes", "default,docker", "default", "Docker"),
        ("resourcemanager.nodes.exclude-path", "absent", "", "needs it to start"),
    ],
)
def test_it_names_what_a_swap_needs_or_loses(
    tmp_path: Path, key: str, value: str, harmless: str, says: str
) -> None:
    [warning] = warnings_for(tmp_path, {f"yarn.{key}": value})
    assert warning.startswith(f"yarn-site.xml:3: yarn.{key} ")
    assert says in warning
    assert warnings_for(tmp_path, {f"yarn.{key}": harmless}) == []


def test_trusted_networks_end_the_warning_about_them(tmp_path: Path) -> None:
    site = {"yarn.resourcemanager.hostname": "rm.invalid", "heddle.trusted-networks": "10.0.0.0/8"}
    assert warnings_for(tmp_path, site) == []


def test_faults_in_nodes_sizes_and_timeouts_are_named_with_their_place(tmp_path: Path) -> None:
    sizes = {"nodes": "a:1,b", "a:1.memory": "lots", "a:1.cores": 2}
    files = {
        "dynamic-resources.xml": properties(
            {f"yarn.resource.dynamic.{key}": value for key, value in sizes.items()}
        ),
        "yarn-site.xml": properties({"yarn.resourcemanager.nodes.exclude-path": "out.xml"}),
        "out.xml": "<hosts><host><name>a</name>\n<timeout>soon</timeout></host></hosts>",
    }
    report = folder_of(tmp_path, files).json("check", status=1)
    assert [each.split()[0] for each in report["errors"] + report["warnings"]] == [
        "dynamic-resources.xml:3:",
        "dynamic-resources.xml:4:",
        "out.xml:2:",
        "dynamic-resources.xml:5:",
    ]
