"""Containers in an image, under Podman."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from conformance.distributed_shell import start_shell
from conformance.stock_jobs import listed_nodes
from conformance.web import Web, entries
from hadoop_files import write_folder
from local_cluster import until_exists, wait_for

from .hdfs_site import SERVICES, HdfsSite, hdfs_site
from .isolation import UIDS

IMAGE = "localhost/loom"
RUNTIME = "yarn.nodemanager.runtime.linux."
DOCKER = "YARN_CONTAINER_RUNTIME_DOCKER_"
RULES = """[docker]
  module.enabled=true
  docker.binary=/usr/bin/podman
  docker.trusted.registries=localhost
  docker.allowed.ro-mounts={0}/readable
  docker.allowed.rw-mounts={0}/shared
  docker.allowed.networks=host,none,bridge
"""


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def build_image(root: Path) -> None:
    """Busybox, and the bash that a launch script needs."""
    for source in [
        "/bin/busybox",
        "/bin/bash",
        *re.findall(r"(/\S+) \(0x", output_of("ldd", "/bin/bash")),
    ]:
        (root / source[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / source[1:])
    for applet in set(output_of("busybox", "--list").split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    (root / "mark").write_text("in the image\n")
    changes = "--change 'ENV PATH=/bin' --change 'ENV JAVA_HOME=/its/own'"
    output_of("sh", "-c", f"tar -C {root} -c . | podman import --quiet {changes} - {IMAGE}")


@pytest.fixture(scope="module")
def site() -> Iterator[HdfsSite]:
    with hdfs_site() as started:
        build_image(started.dir / "image")
        write_folder(started.dir / "readable", {"fact": "warp\n"})
        started.add_file("container-executor.cfg", RULES.format(started.dir))
        settings = {
            SERVICES: " ",
            RUNTIME + "allowed-runtimes": "default,docker",
            RUNTIME + "docker.image-name": IMAGE,
            RUNTIME + "docker.allowed-container-networks": "host,none,own",
            RUNTIME + "docker.default-ro-mounts": f"{started.dir}/readable:/everyones",
            RUNTIME + "docker.default-rw-mounts": f"{started.shared}:/all",
            RUNTIME + "docker.default-tmpfs-mounts": "/memory",
            "yarn.nodemanager.container-monitor.interval-ms": 200,
        }
        started.start_heddle(settings, nodes=1)
        yield started
        print(started.daemon_logs())


def run(site: HdfsSite, *words: object, status: int = 0, image: str = IMAGE, **variables: str):
    env = {"HADOOP_USER_NAME": "ana", "GREETING": "a 'b' $c"} | {
        DOCKER + k: v for k, v in variables.items()
    }
    return site.heddle("run", "--image", image, *words, env=env, cwd=site.shared, status=status)


def engines_containers() -> list[str]:
    return output_of("podman", "ps", "--all", "--quiet").split()


def test_a_task_has_the_image_its_account_its_variables_and_its_folder(site: HdfsSite) -> None:
    script = """cat /mark /everyones/fact /in/fact; id -u; echo "$GREETING" $PATH
        grep CapEff /proc/self/status
        touch made /all/too /memory/x $TMPDIR/x; touch /in/x 2>&-; exit 3"""
    done = run(site, "--", "sh", "-c", script, status=1, MOUNTS=f"{site.dir}/readable:/in:ro")
    assert (
        done.stdout
        == f"in the image\nwarp\nwarp\n{UIDS['ana']}\na 'b' $c /bin\nCapEff:\t{'0' * 16}\n"
    ), done.stderr
    assert "touch" not in done.stderr and "status 3" in done.stderr
    assert [(site.shared / each).stat().st_uid for each in ("made", "too")] == [UIDS["ana"]] * 2
    assert run(site, "--ship", "made", "--", "ls").stdout == "made\n"
    assert listed_nodes(site)[site.nodes[0].id]["offers"] == ["oci-images"]
    assert engines_containers() == []


def test_what_the_operator_has_not_allowed_is_refused(site: HdfsSite) -> None:
    (site.shared / "link").symlink_to("/etc")
    (site.shared / "folder").mkdir()
    for asked, words in [
        ({"image": "elsewhere.invalid/loom"}, "docker.trusted.registries"),
        ({"image": "oci-archive:localhost/x"}, "not the name of an image"),
        ({"MOUNTS": "/etc:/in:ro"}, "docker.allowed.ro-mounts"),
        ({"MOUNTS": f"{site.shared}/link:/in:ro"}, "docker.allowed.ro-mounts"),
        ({"MOUNTS": f"{site.shared}/folder:/in"}, "could replace"),
        ({"MOUNTS": f"{site.dir}/readable:/in"}, "docker.allowed.rw-mounts"),
        ({"MOUNTS": f"{site.shared}:/in:rw+U"}, "is not SOURCE"),
        ({"CONTAINER_NETWORK": "own"}, "(host, none)"),
        ({"RUN_PRIVILEGED_CONTAINER": "true"}, "never grant"),
    ]:
        assert words in run(site, "--", "true", status=1, **asked).stderr


def test_it_is_measured_held_to_its_limit_killed_and_adopted(site: HdfsSite) -> None:
    greedy = "dd if=/dev/zero bs=400M count=1 | sleep 100"
    assert (
        "limit of 256 MiB"
        in run(site, "--resources", "memory=256m", "--", "sh", "-c", greedy, status=1).stderr
    )
    gate = site.shared / "gate"
    apps = [
        run(site, "--detach", "--", *until_exists(gate, "cat /mark")).stdout.strip() for _ in "ab"
    ]
    wait_for(lambda: len(output_of("podman", "ps", "--quiet").split()) == 2, "both")
    site.nodes[0].kill_alone()
    site.nodes[0].start()
    site.heddle("kill", apps[0])
    wait_for(lambda: len(engines_containers()) == 1, "the kill")
    gate.touch()
    assert len(site.json("wait", apps[1])["containers"]) == 1
    assert site.heddle("logs", apps[1]).stdout == "in the image\n"
    assert engines_containers() == []


def test_the_distributed_shell_in_an_image(site: HdfsSite) -> None:
    script = site.shared / "where"
    script.write_text("echo $(cat /mark) $(id -u) $JAVA_HOME")
    variables = {
        "YARN_CONTAINER_RUNTIME_TYPE": "docker",
        DOCKER + "MOUNTS": f"{script}:{script}:ro",
    }
    options = [word for each in variables.items() for word in ("-shell_env", "=".join(each))]
    assert start_shell(site.clients, script, 2, *options, user="ana").finish().returncode == 0
    logs = site.logs_afterwards(site.json("apps")["apps"][-1]["id"])
    assert logs.count(f"in the image {UIDS['ana']} /its/own\n") == 2


def test_a_master_with_a_resource_and_no_shell(site: HdfsSite) -> None:
    source = site.dir / "readable/fact"
    resource = {"resource": source.as_uri(), "type": "FILE", "visibility": "APPLICATION"}
    variables = {"YARN_CONTAINER_RUNTIME_TYPE": "docker", DOCKER + "RUN_OVERRIDE_DISABLE": "true"}
    spec = {
        "commands": {"command": "cat,/mark,it"},
        "environment": entries(variables),
        "local-resources": entries(
            {"it": resource | {"timestamp": source.stat().st_mtime_ns // 10**6}}
        ),
    }
    app = Web(site.web).submit("-", {"am-container-spec": spec, "max-app-attempts": 1}, "ana")
    site.heddle("wait", app, status=1)
    assert site.heddle("logs", app).stdout == "in the image\nwarp\n"


def test_the_nodes_own_choices_of_network_and_of_pulling(site: HdfsSite) -> None:
    def namespace(**variables: str) -> str:
        return run(site, "--", "readlink", "/proc/self/ns/net", **variables).stdout.strip()

    hosts = str(Path("/proc/self/ns/net").readlink())
    assert namespace() == hosts != namespace(CONTAINER_NETWORK="none")
    node = site.nodes[0]
    for setting, holds in [
        ("docker.default-container-network=none", lambda: namespace() != hosts),
        ("docker.image-update=true", lambda: "pull" in run(site, "--", "true", status=1).stderr),
    ]:
        node.kill_alone()
        node.command = [*node.command, f"--set={RUNTIME}{setting}"]
        node.start()
        assert holds()
