"""Flink's own scripts, in application mode and with a session."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conformance import hadoop_install
from conformance.process import Process
from conformance.test_spark_on_agents import SUMS
from local_cluster import http_get

from . import packages
from .hdfs_site import JOBS, HdfsSite, application_of

# Flink's own file is for one machine, and its parts cannot share the tests' one address of a node.
JAVA_HOME = Path(shutil.which("java")).resolve().parents[1]
SETTINGS = {
    "jobmanager.memory.process.size": "900m",
    "taskmanager.memory.process.size": "1400m",
    "jobmanager.bind-host": "0.0.0.0",
    "taskmanager.bind-host": "0.0.0.0",
    "rest.bind-address": "0.0.0.0",
    "containerized.master.env.JAVA_HOME": JAVA_HOME,
    "containerized.taskmanager.env.JAVA_HOME": JAVA_HOME,
}
OPTIONS = [f"-D{key}={value}" for key, value in SETTINGS.items()]


@pytest.fixture(scope="module")
def job() -> Path:
    return hadoop_install.compile_java(JOBS / "FlinkSums.java", against=f"{packages.flink()}/lib/*")


def start(site: HdfsSite, script: str, *words: object) -> Process:
    conf = site.dir / "flink-conf"
    shutil.copytree(packages.flink() / "conf", conf, dirs_exist_ok=True)
    places = {
        "FLINK_CONF_DIR": str(conf),
        "FLINK_LOG_DIR": str(site.shared),
        "HADOOP_CLASSPATH": hadoop_install.classpath(),
    }
    return site.clients.start(
        "flink", ["bash", packages.flink() / "bin" / script, *words], "ana", places
    )


def sums_in(logs: str) -> str:
    return str(sorted(map(int, re.findall(r"^sum> (\d+)$", logs, re.MULTILINE))))


def test_an_application(site: HdfsSite, job: Path) -> None:
    client = start(
        site, "flink", "run-application", "-t", "yarn-application", *OPTIONS, "-c", "FlinkSums", job
    )
    app = application_of(client)
    assert client.finish().returncode == 0
    assert site.json("wait", app)["final_status"] == "SUCCEEDED"
    assert sums_in(site.logs_afterwards(app)) == str(sorted(json.loads(SUMS)))


def test_a_session(site: HdfsSite, job: Path) -> None:
    session = start(site, "yarn-session.sh", "--detached", *OPTIONS)
    app = application_of(session)
    assert session.finish().returncode == 0
    target = ["-t", "yarn-session", f"-Dyarn.application.id={app}"]
    assert start(site, "flink", "run", *target, "-c", "FlinkSums", job).finish().returncode == 0
    assert "jobmanager.log" in http_get(site.report(app)["amContainerLogs"])
    site.clients.yarn("application", "-kill", app, user="ana")
    logs = site.logs_afterwards(app)
    assert sums_in(logs) == str(sorted(json.loads(SUMS))) and "OS current user: ana" in logs
