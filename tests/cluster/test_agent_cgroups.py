"""The cgroup path, in a QEMU guest with Debian's kernel and systemd. The host's are left alone."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hadoop_files import properties, write_folder
from local_cluster import HEDDLE

pytestmark = pytest.mark.slow

AGENT = "StandardError=append:/tmp/agent.log\nExecStart=/bin/heddle agent"
SERVICES = {
    "scenario": "StandardOutput=tty\nExecStart=/bin/sh /cgroup_scenario.sh",
    "plain": AGENT,
    "shared": "Delegate=yes\n"
    + AGENT.replace("/bin/heddle agent", "/bin/sh -c '/bin/sleep 900 & exec /bin/heddle agent'"),
    "delegated": f"Delegate=yes\n{AGENT} --set "
    "yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage=true",
    "gpus": f"Delegate=yes\n{AGENT} --set yarn.nodemanager.resource-plugins=yarn.io/gpu --set "
    "yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices=1:1,2:2",
    "holder": "Delegate=yes\nExecStart=/bin/sleep 9000",
    "named": f"KillMode=process\n{AGENT} --set "
    "heddle.agent.cgroup=/sys/fs/cgroup/system.slice/holder.service\n"
    "[Unit]\nRequires=holder.service\nAfter=holder.service",
}
SITE = {
    "yarn.nodemanager.address": "127.0.0.2:8041",
    "yarn.nodemanager.resource.memory-mb": 512,
    "yarn.nodemanager.resource.cpu-vcores": 8,
    "yarn.nodemanager.overallocation.general-utilization-threshold": 0.9,
    "yarn.resource-types": "yarn.io/gpu",
    "heddle.agent.use-own-account": "true",
    "heddle.manager.state-dir": "/tmp/manager",
}


def output_of(*command: object, cwd: Path | None = None) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=cwd, text=True)


def debian_kernel(folder: Path) -> Path:
    """Unpacked from the package, since installing it would change how this machine boots."""
    depends = output_of("apt-cache", "depends", "linux-image-cloud-amd64")
    output_of(
        "apt-get", "download", re.findall(r"Depends: (linux-image\S+)", depends)[0], cwd=folder
    )
    output_of("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar x ./boot", cwd=folder)
    return next(folder.glob("boot/vmlinuz-*"))


def install(program: Path, root: Path, place: str) -> None:
    libraries = re.findall(r"(/\S+) \(0x", output_of("ldd", program))
    for source, target in [(program, place), *((Path(each), each) for each in libraries)]:
        copy = root / target.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)


def initramfs(folder: Path) -> Path:
    root = folder / "root"
    for name in ["heddle", "heddle-agent", "heddle-supervisor"]:
        install(Path(HEDDLE).with_name(name), root, f"bin/{name}")
        # As packaged: the guest keeps its files in memory, and has little.
        output_of("strip", root / "bin" / name)
    install(Path("/lib/systemd/systemd"), root, "init")
    install(Path("/bin/systemctl"), root, "bin/systemctl")
    shutil.copy("/bin/busybox", root / "bin")
    for applet in output_of("busybox", "--list").split():
        if applet != "busybox":
            (root / "bin" / applet).symlink_to("busybox")
    shutil.copy(Path(__file__).with_name("cgroup_scenario.sh"), root)
    for name in ("dev", "proc", "run", "sys", "tmp"):
        (root / name).mkdir()
    write_folder(root / "etc", {"os-release": "ID=debian\n", "passwd": "root:x:0:0::/:/bin/sh\n"})
    write_folder(root / "etc/heddle", {"yarn-site.xml": properties(SITE)})
    units = {
        f"{name}.service": f"[Unit]\nDefaultDependencies=no\n[Service]\n{body}\n"
        for name, body in SERVICES.items()
    }
    write_folder(root / "etc/systemd/system", units)
    output_of("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs", cwd=root)
    return folder / "initramfs"


@pytest.fixture(scope="module")
def guest(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """The scenario's findings, by name."""
    folder = tmp_path_factory.mktemp("guest")
    command = ["qemu-system-x86_64", "-accel", "tcg", "-m", "512", "-nic", "none", "-no-reboot"]
    command += ["-display", "none", "-serial", "stdio", "-monitor", "none"]
    command += ["-kernel", str(debian_kernel(folder)), "-initrd", str(initramfs(folder))]
    command += ["-append", "console=ttyS0 loglevel=1 panic=-1 systemd.unit=scenario.service"]
    console = subprocess.check_output(
        command, stdin=subprocess.DEVNULL, text=True, errors="replace", timeout=900
    )
    findings = dict(re.findall(r"@([a-z-]+) (.*)", console))
    assert findings.get("finished") == "yes", console
    return findings


@pytest.mark.parametrize("unit", ["plain", "shared"])
def test_root_polls_and_touches_no_cgroup_that_was_not_given_to_it(
    guest: dict[str, str], unit: str
) -> None:
    assert "by polling" in guest[unit] and "no cgroup v2 subtree was delegated" in guest[unit]
    assert guest[f"{unit}-touched"] == ""


def test_a_delegated_subtree_limits_memory_and_cpu(guest: dict[str, str]) -> None:
    assert "by cgroups, under /sys/fs/cgroup/system.slice/delegated.service" in guest["delegated"]
    assert guest["limits"].split() == [str(16 << 20), "200000", "100000", "200", "0"]
    assert json.loads(guest["greedy"])["containers"][0]["exit_status"] == -104
    assert "limit of 16 MiB" in guest["greedy"]


def test_an_opportunistic_container_has_the_least_of_everything_until_promoted(
    guest: dict[str, str],
) -> None:
    # Protected memory, CPU weight, and the kernel's preference for it as a victim.
    assert guest["opportunistic"].split() == ["0", "1", "1000"]
    assert guest["promoted"].split() == [str(40 << 20), "100", "0"]


def test_the_kernel_takes_the_opportunistic_container_while_the_agent_is_away(
    guest: dict[str, str],
) -> None:
    assert "by cgroups" in guest["restarted"]
    assert "Evicted by the kernel" in guest["extra"]
    assert [each["state"] for each in json.loads(guest["idle"])["containers"]] == ["RUNNING"]


def test_a_container_can_open_only_its_own_gpus(guest: dict[str, str]) -> None:
    assert guest["one-gpu"].split() == ["/dev/nvidia1", "/dev/nvidia255", "/dev/null", "0"]
    assert guest["no-gpu"].split() == ["/dev/nvidia255", "/dev/null"]
