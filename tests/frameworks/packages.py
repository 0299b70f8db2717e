"""The frameworks, from Maven and PyPI. Each is fetched once and kept in the tests' cache."""

import shutil
import sys
from functools import cache
from pathlib import Path

from conformance.hadoop_install import cached, classpath, resolve_jars, run, write_manifest_jar

_POM = """<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>heddle</groupId><artifactId>frameworks</artifactId><version>0</version>
<packaging>pom</packaging><dependencies>{}</dependencies></project>"""
_DEPENDENCY = """<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
<exclusions><exclusion><groupId>{}</groupId><artifactId>*</artifactId></exclusion></exclusions>
</dependency>"""


def _from_maven(name: str, *artifacts: str, without: str) -> Path:
    """A folder with the jars in lib/, and all.jar, which stands for them in a class path."""

    def make(folder: Path) -> None:
        listed = "".join(_DEPENDENCY.format(*each.split(":"), without) for each in artifacts)
        (folder / "pom.xml").write_text(_POM.format(listed))
        (folder / "lib").mkdir()
        jars = resolve_jars(folder / "pom.xml", folder)
        write_manifest_jar(
            folder / "all.jar", [Path(shutil.copy(each, folder / "lib")) for each in jars]
        )

    return cached(name, [artifacts, without], make)


def _from_pypi(name: str, *words: str) -> Path:
    def make(folder: Path) -> None:
        run(
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-compile",
            "--prefix",
            folder,
            "--ignore-installed",
            *words,
        )

    return next(cached(name, words, make).glob("lib/*/site-packages"))


@cache
def tez() -> Path:
    artifacts = (f"org.apache.tez:tez-{each}:0.10.5" for each in ("examples", "dag"))
    return _from_maven("tez", *artifacts, without="org.apache.hadoop")


@cache
def history_server() -> Path:
    return _from_maven("history", "org.apache.hadoop:hadoop-mapreduce-client-hs:3.4.2", without="*")


@cache
def hadoop_2() -> Path:
    parts = ("common", "hdfs-client", "yarn-client", "yarn-applications-distributedshell")
    artifacts = (f"org.apache.hadoop:hadoop-{each}:2.10.2" for each in parts)
    return _from_maven("hadoop-2", *artifacts, without="jdk.tools")


@cache
def flink() -> Path:
    """A FLINK_HOME."""
    wanted = ("apache-flink==1.20.1", "apache-flink-libraries==1.20.1")
    return _from_pypi("flink", "--no-deps", *wanted) / "pyflink"


@cache
def skein() -> Path:
    """For PYTHONPATH."""
    return _from_pypi("skein", "skein==0.8.2", "protobuf==3.20.3")


def fetch_all() -> None:
    for fetch in (classpath, tez, history_server, hadoop_2, flink, skein):
        fetch()
