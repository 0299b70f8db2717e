"""Hadoop's distributed shell, of two releases, and skein."""

import sys
from pathlib import Path

from conformance import hadoop_install
from conformance.distributed_shell import start_shell
from conformance.web import Web, entries
from hadoop_files import properties, write_folder

from . import packages
from .hdfs_site import JOBS, HdfsSite

SHELL = "org.apache.hadoop.yarn.applications.distributedshell.Client"


def conf_with(site: HdfsSite, name: str, settings: dict[str, str]) -> Path:
    files = {
        "yarn-site.xml": properties(site.settings | settings),
        "core-site.xml": (site.conf / "core-site.xml").read_text(),
    }
    return write_folder(site.dir / name, files)


def test_the_distributed_shell_with_retries(site: HdfsSite) -> None:
    script = site.shared / "third-time"
    script.write_text("echo >> runs; test $(wc -l < runs) = 3 && echo third run of $(id -un)")
    retries = ["-container_retry_policy", 1, "-container_max_retries", 2]
    client = start_shell(site.clients, script, 2, *retries, user="bo")
    assert client.finish().returncode == 0
    app = site.json("apps")["apps"][-1]["id"]
    workers = site.containers(app, master=False)
    assert [each["exit_status"] for each in workers] == [0, 0]
    # Twice the site's container-retry-minimum-interval-ms.
    assert all(each["finished_ms"] - each["started_ms"] >= 6000 for each in workers)
    assert site.logs_afterwards(app, "bo").count("third run of bo\n") == 2


def test_a_client_and_a_master_of_hadoop_2(site: HdfsSite) -> None:
    jars = packages.hadoop_2() / "all.jar"
    conf = conf_with(site, "conf-2", {"yarn.application.classpath": f"$HADOOP_CONF_DIR,{jars}"})
    [shell] = packages.hadoop_2().glob("lib/*distributedshell*")
    java = [hadoop_install.java_home() / "bin/java", "-cp", f"{conf}:{jars}"]
    words = ["-jar", shell, "-shell_command", "id -un", "-num_containers", 2, "-master_memory", 512]
    assert site.clients.start("hadoop-2", [*java, SHELL, *words], "ana").finish().returncode == 0
    app = site.json("apps")["apps"][-1]["id"]
    assert site.logs_afterwards(app).count("\nana\n") == 2
    logs = [
        *java,
        "org.apache.hadoop.yarn.client.cli.ApplicationCLI",
        "application",
        "-status",
        app,
    ]
    assert (
        "Log Aggregation Status : SUCCEEDED"
        in site.clients.start("hadoop-2", logs, "ana").finish().stdout
    )


def test_skein_runs_its_services_and_reads_their_logs(site: HdfsSite) -> None:
    places = {"PYTHONPATH": str(packages.skein()), "SKEIN_CONFIG": str(site.dir / "skein")}
    command = [sys.executable, JOBS / "skein_job.py"]
    app = site.clients.start("skein", command, "ana", places).finish().stdout.strip()
    site.logs_afterwards(app)
    # It knows nothing of the buckets in which Hadoop 3.3 and later keep aggregated logs.
    suffix = {"yarn.nodemanager.remote-app-log-dir-suffix": f"bucket-logs-tfile/{app[-4:]}"}
    places["HADOOP_CONF_DIR"] = str(conf_with(site, "conf-skein", suffix))
    logs = site.clients.start("skein", [*command, app], "ana", places).finish().stdout
    assert logs.startswith("SUCCEEDED")
    assert "skein echo_0 ana" in logs and "skein echo_1 ana" in logs


def test_a_download_has_only_its_users_rights(site: HdfsSite) -> None:
    (site.shared / "private").write_text("bo's\n")
    site.clients.hadoop_fs("-put", site.shared / "private", "a file", user="bo")
    site.clients.hadoop_fs("-chmod", "600", "a*", user="bo")
    changed = int(site.clients.hadoop_fs("-stat", "%Y", "a*", user="bo").stdout)

    def outcome(user: str, url: str) -> dict:
        resource = {"resource": url, "type": "FILE", "visibility": "PRIVATE", "timestamp": changed}
        spec = {"commands": {"command": "grep bo it"}, "local-resources": entries({"it": resource})}
        app = Web(site.web).submit("-", {"am-container-spec": spec, "max-app-attempts": 1}, user)
        return site.json("wait", app, status=1)["containers"][0]

    url = f"{site.hdfs.uri}/user/bo/a%20file"
    assert outcome("bo", url)["exit_status"] == 0
    assert "Permission denied: user=ana" in outcome("ana", url)["diagnostics"]
