"""A clean Debian 12, as a folder or under QEMU with no network. It is bootstrapped once."""

import re
import subprocess
from pathlib import Path

from conformance.hadoop_install import cached

BASE_PACKAGES = "systemd,systemd-sysv"


def run(*command: object, cwd: Path | None = None) -> str:
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=3600,
        check=False,
    )
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def _bootstrap(folder: Path) -> None:
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm")
    # What debootstrap mounts goes with its namespace, however it ends.
    run(
        *("unshare", "--mount", "debootstrap", "--variant=minbase", f"--include={BASE_PACKAGES}"),
        *("bookworm", folder / "root", mirror.split()[0]),
    )
    for archive in folder.glob("root/var/cache/apt/archives/*.deb"):
        archive.unlink()
    # This kernel has NVMe and ext4 built in, so it needs no initramfs and no modules.
    depends = run("apt-cache", "depends", "linux-image-cloud-amd64")
    run("apt-get", "download", re.findall(r"Depends: (linux-image\S+)", depends)[0], cwd=folder)
    run("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar x ./boot && rm *.deb", cwd=folder)


def _base() -> Path:
    return cached("debian", [BASE_PACKAGES], _bootstrap)


def root_ready_for(package: Path, root: Path) -> Path:
    """Fills `root` with Debian, what the package says it depends on, and /root/PACKAGE."""
    depends = run("dpkg-deb", "--field", package, "Depends").strip()

    def download(folder: Path) -> None:
        status = _base() / "root/var/lib/dpkg/status"
        run(
            *("apt-get", "satisfy", "--yes", "--download-only", "--no-install-recommends", depends),
            *("-o", f"Dir::State::status={status}", "-o", f"Dir::Cache::archives={folder}"),
            *("-o", "Dir::Cache::pkgcache=", "-o", "Debug::NoLocking=1"),
        )

    run("cp", "--archive", _base() / "root", root)
    run("cp", "--recursive", cached("depends", [depends], download), root / "depends")
    run("chroot", root, "sh", "-c", "dpkg --force-unsafe-io -i /depends/*.deb && rm -r /depends")
    # With no lists, apt can fetch nothing that the package failed to name.
    run("rm", "--recursive", root / "var/lib/apt/lists")
    run("cp", package, root / "root")
    return root


def make_disk(root: Path, disk: Path) -> Path:
    run("mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, disk, "4G")
    return disk


def boot(disk: Path) -> str:
    """The console's text, once the guest has powered off."""
    kernel = next(_base().glob("boot/vmlinuz-*"))
    return run(
        *("timeout", "1800", "qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nic", "none"),
        *("-no-reboot", "-display", "none", "-vga", "none", "-serial", "stdio", "-monitor", "none"),
        *("-drive", f"file={disk},format=raw,if=none,id=disk,cache=unsafe"),
        *("-device", "nvme,drive=disk,serial=disk", "-kernel", kernel),
        "-append",
        "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off"
        " systemd.mask=serial-getty@ttyS0.service systemd.mask=getty.target",
    )
