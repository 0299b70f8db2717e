"""Hadoop's distributed shell, whose master counts any container's failure as the job's."""

from pathlib import Path

from . import hadoop_install
from .clients import Clients
from .process import Process

_CLIENT = "org.apache.hadoop.yarn.applications.distributedshell.Client"


def shell_settings() -> dict[str, object]:
    """For yarn-site.xml: where the master finds the site's files and Hadoop's classes."""
    return {"yarn.application.classpath": f"$HADOOP_CONF_DIR,{hadoop_install.classpath()}"}


def start_shell(
    clients: Clients, script: Path, containers: int, *more: object, user: str | None = None
) -> Process:
    """Runs the script in that many containers. They and the master have 1 GiB each."""
    return clients.start_java(
        _CLIENT,
        *["-jar", hadoop_install.jar("hadoop-yarn-applications-distributedshell")],
        *["-shell_command", f"sh {script}", "-num_containers", containers],
        *["-master_memory", 1024, "-container_memory", 1024, *more],
        user=user,
    )
