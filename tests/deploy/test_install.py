"""`cmake --install`, what it installs, and the .deb's description of itself."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import local_cluster
import pytest
from local_cluster import HEDDLE, PATIENCE_S, Cluster

from .debian_guest import run

ROOT = Path(__file__).parents[2]


def install(build: Path, prefix: Path) -> Path:
    run("cmake", "--install", build, "--prefix", prefix, "--strip")
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return install(Path(HEDDLE).parent, tmp_path_factory.mktemp("a prefix"))


def cluster_of(prefix: Path, folder: Path) -> Iterator[Cluster]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local_cluster, "HEDDLE", str(prefix / "bin/heddle"))
        files = {each.name: each.read_text() for each in (prefix / "etc/heddle").iterdir()}
        with Cluster(folder, nodes=1, files=files) as cluster:
            yield cluster


@pytest.fixture(scope="module")
def cluster(prefix: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """Of the installed program, with a copy of the installed configuration."""
    yield from cluster_of(prefix, tmp_path_factory.mktemp("up"))


def test_the_program_reads_its_prefixs_configuration_which_a_reinstall_keeps(
    tmp_path: Path,
) -> None:
    def check() -> str:
        return run("env", "-i", "sh", "-c", '"$0" check 2>&1', tmp_path / "bin/heddle")

    queues = install(Path(HEDDLE).parent, tmp_path) / "etc/heddle/capacity-scheduler.xml"
    assert "root.batch" in check() and "warning" not in check()
    queues.write_text(queues.read_text().replace("batch", "edited"))
    install(Path(HEDDLE).parent, tmp_path)
    assert "root.edited" in check()


def test_the_installed_agent_finds_its_supervisor(cluster: Cluster, prefix: Path) -> None:
    parent = cluster.heddle("run", "--", "sh", "-c", "readlink /proc/$PPID/exe").stdout
    assert parent == f"{prefix}/bin/heddle-supervisor\n"


def test_the_python_example_submits_with_the_installed_schema(
    cluster: Cluster, prefix: Path
) -> None:
    site = (cluster.conf / "yarn-site.xml").read_text()
    address = re.findall(r"heddle.manager.client-address</name>\s*<value>(.*?)<", site)[0]
    example = [sys.executable, prefix / "share/heddle/python/submit.py", address]
    app = run(*example, "sh", "-c", "echo task $HEDDLE_TASK_INDEX").strip()
    assert cluster.heddle("logs", app).stdout == "task 0\ntask 1\n"
    failed = subprocess.run([*example, "false"], capture_output=True, timeout=PATIENCE_S)
    assert failed.returncode == 1 and b"Traceback" not in failed.stderr
    assert cluster.status(failed.stdout.decode().strip())["final_status"] == "FAILED"


def completions(cluster: Cluster, prefix: Path, line: str) -> list[str]:
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _heddle "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    words = [prefix / "bin/heddle", *line.split(" ")]
    source = prefix / "share/bash-completion/completions/heddle"
    return run(
        "env", f"HADOOP_CONF_DIR={cluster.conf}", "bash", "-c", script, source, *words
    ).split()


def test_the_man_page_and_completion_have_all_that_the_help_has(
    cluster: Cluster, prefix: Path
) -> None:
    page = prefix / "share/man/man1/heddle.1"
    assert run("sh", "-c", 'man --warnings -l "$0" 2>&1 >/dev/null', page) == ""
    shown = run("env", "LC_ALL=C", "MANWIDTH=200", "man", "-l", page)
    shared, *sections = re.split(r"\n   heddle ", shown)

    def compare(name: str) -> None:
        help_text = cluster.heddle(*name.split(), "--help").stdout
        members = re.findall(r"^  ([a-z]+) ", help_text.partition("Subcommands:")[2], re.M)
        if members:
            assert completions(cluster, prefix, f"{name} ".lstrip()) == [*members, "--help"]
            for member in members:
                compare(f"{name} {member}".lstrip())
            return
        options = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", help_text, re.M))
        assert set(completions(cluster, prefix, f"{name} --")) == options
        (section,) = (each for each in sections if re.match(rf"{name}\b", each))
        assert options <= set(re.findall(r"--[\w-]+", shared + section))

    compare("")


def test_completion_knows_values_from_options(cluster: Cluster, prefix: Path) -> None:
    app = cluster.submit("--", "true")
    local_cluster.wait_for(lambda: app in completions(cluster, prefix, "why app"), "the id")
    assert completions(cluster, prefix, "run --queue ") == []
    assert completions(cluster, prefix, "run --name fault --gua") == ["--guaranteed"]
    assert "sleep" in completions(cluster, prefix, "run -n 2 -- slee")


@pytest.mark.slow
def test_the_package_names_its_dependencies_and_its_configuration(package: Path) -> None:
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert {"libc6", "libcapnp-0.9.2", "libsasl2-modules"} <= set(re.split(r"[ ,]", depends))
    assert "-dev" not in depends
    assert run("dpkg-deb", "--info", package, "conffiles").split() == [
        "/etc/heddle/capacity-scheduler.xml",
        "/etc/heddle/yarn-site.xml",
        "/etc/needrestart/conf.d/heddle.conf",
    ]
    contents = run("dpkg-deb", "--contents", package)
    for name in ("heddle.1.gz", "completions/heddle", "client.capnp", "heddle-agent.service"):
        assert f"/{name}\n" in contents
    assert "/third-party/libsqlitecpp.copyright\n" in contents


@pytest.mark.slow
def test_built_from_a_git_url_it_runs_jobs_with_the_checkout_gone(tmp_path: Path) -> None:
    checkout = tmp_path / "checkout"
    run("git", "clone", "--quiet", ROOT.as_uri(), checkout)
    run("env", "--unset=HEDDLE", checkout / "deploy/demo", "--build-only")
    prefix = install(checkout / "build", tmp_path / "prefix")
    shutil.rmtree(checkout)
    for cluster in cluster_of(prefix, tmp_path):
        assert cluster.heddle("run", "--queue", "batch", "--", "pwd").stdout == f"{os.getcwd()}\n"
        assert "<title>" in local_cluster.http_get(cluster.description()["web"])


def test_the_debug_symbols_are_packaged_apart(package: Path, tmp_path: Path) -> None:
    (symbols,) = package.parent.glob("heddle-dbgsym_*.ddeb")
    for each in (package, symbols):
        run("dpkg-deb", "--extract", each, tmp_path)
    program = tmp_path / "usr/bin/heddle"
    assert ".debug_line" not in run("readelf", "--sections", program)
    build_id = run("readelf", "--notes", program).partition("Build ID: ")[2].split()[0]
    file = tmp_path / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    address = next(line for line in run("nm", file).splitlines() if line.endswith(" T main"))
    assert "tools/main.cpp:" in run("addr2line", "-e", file, address.split()[0])
