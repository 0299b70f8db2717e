"""Hadoop's jars, and a Java that stays on loopback. Both are made once and kept in a cache."""

import fcntl
import hashlib
import os
import shlex
import shutil
import socket
import subprocess
import zipfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

SOURCES = Path(__file__).parent / "hadoop"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heddle-tests"
CLASSPATH_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
JVM_FLAGS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xshare:auto",
    "-Xms32m",
    "-Djava.net.preferIPv4Stack=true",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
]
_HADOOP_COMMAND = """
path="${{HADOOP_CONF_DIR:+$HADOOP_CONF_DIR:}}{own}:{jars}${{HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}}"
case $1 in
classpath) exec echo "$path" ;;
fs) main=org.apache.hadoop.fs.FsShell ;;
jar) main=org.apache.hadoop.util.RunJar ;;
*) echo "usage: hadoop classpath | fs ... | jar ..." >&2; exit 2 ;;
esac
shift
exec '{java}' -Xmx512m $HADOOP_CLIENT_OPTS -cp "$path" $main "$@"
"""


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=1800, check=False)
    assert done.returncode == 0, f"{command[0]} failed:\n{done.stdout}\n{done.stderr}"


def cached(
    name: str,
    inputs: Iterable[object],
    make: Callable[[Path], None],
    is_intact: Callable[[Path], bool] = lambda folder: True,
) -> Path:
    """A folder that `make` fills once for these inputs. A Path counts by its content."""
    contents = [each.read_bytes() if isinstance(each, Path) else each for each in inputs]
    folder = CACHE / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((folder / "complete").exists() and is_intact(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "complete").touch()
    return folder


def write_script(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def _listed_jars(folder: Path) -> list[Path]:
    return [Path(jar) for jar in (folder / "jars").read_text().split(":")]


def resolve_jars(pom: Path, folder: Path) -> list[Path]:
    run("mvn", "-B", "-q", "-f", pom, CLASSPATH_GOAL, f"-Dmdep.outputFile={folder}/jars")
    return _listed_jars(folder)


def write_manifest_jar(path: Path, jars: list[Path]) -> None:
    """One short class path entry that stands for all the jars, in Maven's order."""
    line = "Class-Path: " + " ".join(jar.as_uri() for jar in jars)
    folded = "\n ".join(line[start : start + 70] for start in range(0, len(line), 70))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{folded}\n")


@cache
def _resolved() -> Path:
    def resolve(folder: Path) -> None:
        jars = resolve_jars(pom, folder)
        # Hadoop's test jars carry site files of their own, so only HDFS's minicluster gets them.
        plain = [jar for jar in jars if not jar.name.endswith("-tests.jar")]
        write_manifest_jar(folder / "hadoop.jar", plain)
        write_manifest_jar(folder / "minicluster.jar", jars)

    pom = SOURCES / "pom.xml"
    return cached("jars", [pom], resolve, lambda it: all(map(Path.exists, _listed_jars(it))))


def classpath(minicluster: bool = False) -> str:
    """Hadoop 3.4.2, unshaded: YARN's daemons and clients, MapReduce and HDFS."""
    return str(_resolved() / ("minicluster.jar" if minicluster else "hadoop.jar"))


def listed_jars() -> list[Path]:
    """What classpath() stands for."""
    return [each for each in _listed_jars(_resolved()) if not each.name.endswith("-tests.jar")]


def jar(artifact: str) -> Path:
    """For example jar("hadoop-mapreduce-examples")."""
    return next(each for each in _listed_jars(_resolved()) if each.parents[1].name == artifact)


@cache
def java_home() -> Path:
    """A JAVA_HOME whose `java` starts cheaply, asks no name server and listens on loopback only.

    Nodes pass JAVA_HOME on to their containers, so it covers Spark's and MapReduce's JVMs too.
    """
    java = shutil.which("java")
    assert java, "java is not installed; tests/run installs it"
    hosts = f"127.0.0.1 localhost {socket.gethostname()}\n"
    shim = SOURCES / "loopback_bind.c"

    def make(folder: Path) -> None:
        run("cc", "-shared", "-fPIC", "-o", folder / "loopback_bind.so", shim)
        (folder / "hosts").write_text(hosts)
        command = [java, *JVM_FLAGS, f"-Djdk.net.hosts.file={folder}/hosts"]
        write_script(
            folder / "bin" / "java",
            f"export LD_PRELOAD={shlex.quote(str(folder))}/loopback_bind.so\n"
            'export SPARK_LOCAL_IP="${NM_HOST:-127.0.0.1}"\n'
            f'exec {shlex.join(command)} "$@"',
        )

    return cached("java", [java, hosts, shim, JVM_FLAGS], make)


def compile_java(*sources: Path, against: str | None = None) -> Path:
    """Returns a jar of the classes. `against` is a class path, by default Hadoop's."""
    libraries = against or classpath()

    def make(folder: Path) -> None:
        classes = folder / "classes"
        quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none", "-nowarn"]
        run("javac", *quick, "-encoding", "UTF-8", "-cp", libraries, "-d", classes, *sources)
        with zipfile.ZipFile(folder / "classes.jar", "w") as archive:
            for file in sorted(classes.rglob("*.class")):
                archive.write(file, file.relative_to(classes))

    return cached("classes", [libraries, *sources], make) / "classes.jar"


def java_command(main: str, *entries: object, log_level: str = "WARN") -> list[str]:
    """Runs `main` with these class path entries, and then Hadoop's."""
    return [
        str(java_home() / "bin" / "java"),
        "-Xmx512m",
        f"-Dlog4j.configuration={(SOURCES / 'log4j.properties').as_uri()}",
        f"-Dheddle.log.level={log_level}",
        *["-cp", ":".join([*map(str, entries), classpath()])],
        main,
    ]


@cache
def hadoop_home() -> Path:
    """A HADOOP_HOME whose bin/hadoop and bin/yarn know `fs`, `jar` and `classpath`. Maven has no
    distribution, and so none of its scripts."""
    log_settings = SOURCES / "log4j.properties"

    def make(folder: Path) -> None:
        shutil.copy(log_settings, folder)
        for name in ("hadoop", "yarn"):
            write_script(folder / "bin" / name, _HADOOP_COMMAND.format(**places, own=folder))

    places = {"java": java_home() / "bin" / "java", "jars": classpath()}
    return cached("hadoop", [str(places), _HADOOP_COMMAND, log_settings], make)


def environment() -> dict[str, str]:
    """What a daemon or a client needs to find this Java and `hadoop`."""
    return {
        "JAVA_HOME": str(java_home()),
        "HADOOP_HOME": str(hadoop_home()),
        "PATH": f"{hadoop_home()}/bin:{os.environ['PATH']}",
    }
