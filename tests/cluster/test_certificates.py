"""`heddle certificates`, and the daemons' checks of their own files."""

import datetime
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from local_cluster import Commands

LONG_NAME = "worker-1." + "a" * 60 + ".example"


def openssl(*words: object) -> str:
    command = ["openssl", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def expire(authority: Path, certificate: Path) -> None:
    signer = ["-CA", authority / "authority.crt", "-CAkey", authority / "authority.key"]
    request = ["-x509toreq", "-key", certificate.with_suffix(".key")]
    for words in (request, ["-req", *signer, "-days", 0]):
        certificate.write_text(openssl("x509", "-in", certificate, "-copy_extensions=copy", *words))


def contents(folder: Path, pattern: str) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob(pattern)}


def states(report: dict) -> dict[str, str]:
    return {f"{row['role']} {row['host']}": row["state"] for row in report["certificates"]}


@pytest.fixture
def authority(offline: Commands, tmp_path: Path) -> Path:
    folder = tmp_path / "new" / "authority"
    offline.heddle("certificates", "--dir", folder, "--manager", "rm", "--node", "127.0.0.2")
    return folder


def test_each_certificate_has_one_role_and_one_host(offline: Commands, authority: Path) -> None:
    offline.heddle("certificates", "--dir", authority, "--node", LONG_NAME, "--manager", "fd00::1")

    def verifies(file: str, *demands: str) -> bool:
        path = authority / "hosts" / file
        command = ["openssl", "verify", "-x509_strict", "-CAfile", path.with_stem("authority")]
        return subprocess.run([*command, *demands, path], capture_output=True).returncode == 0

    assert verifies("rm/manager.crt", "-purpose", "sslserver", "-verify_hostname", "rm")
    assert verifies("fd00::1/manager.crt", "-verify_ip", "fd00::1")
    assert verifies(f"{LONG_NAME}/node.crt", "-purpose", "sslclient")
    assert not verifies("rm/manager.crt", "-verify_hostname", "other")
    assert not verifies("rm/manager.crt", "-purpose", "sslclient")
    assert not verifies("127.0.0.2/node.crt", "-purpose", "sslserver")
    assert "P-256" in openssl("pkey", "-in", authority / "hosts/rm/manager.key", "-noout", "-text")


def test_keys_are_private_and_the_authoritys_is_in_no_hosts_folder(authority: Path) -> None:
    modes = {path.name: path.stat().st_mode & 0o777 for path in authority.rglob("*.key")}
    assert modes == {"authority.key": 0o600, "manager.key": 0o600, "node.key": 0o600}
    assert authority.stat().st_mode & 0o777 == 0o700
    names = {path.name for path in (authority / "hosts/rm").iterdir()}
    assert names == {"authority.crt", "manager.crt", "manager.key"}


def test_adding_a_host_changes_nothing_else(offline: Commands, authority: Path) -> None:
    before = contents(authority, "*.[ck][re][ty]")
    report = offline.json("certificates", "--dir", authority, "--manager", "RM.", "--node", "rm")
    assert states(report) == {"authority None": "kept", "manager rm": "kept", "node rm": "made"}
    assert before.items() < contents(authority, "*.[ck][re][ty]").items()


def test_renewing_replaces_certificates_and_no_key(offline: Commands, authority: Path) -> None:
    keys = contents(authority, "*.key")
    expire(authority, authority / "hosts/rm/manager.crt")
    assert states(offline.json("certificates", "--dir", authority))["manager rm"] == "expired"
    report = offline.json("certificates", "--dir", authority, "--renew", "--days", 100)
    assert list(states(report).values()) == ["kept", "renewed", "renewed"]
    expiry = datetime.date.fromisoformat(report["certificates"][1]["expires"])
    assert (expiry - datetime.datetime.now(datetime.UTC).date()).days in (99, 100)
    assert contents(authority, "*.key") == keys


@pytest.mark.parametrize("host", ["a:45454", "..", "../a", "a,DNS:b", "*.example", "a b", ""])
def test_a_name_that_is_not_one_host_makes_nothing(offline, tmp_path: Path, host: str) -> None:
    done = offline.heddle("certificates", "--dir", tmp_path / "a", "--node", host, status=2)
    assert "--node" in done.stderr
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("lost", ["authority.key", "authority.crt"])
def test_half_an_authority_is_not_replaced(offline, authority: Path, lost: str) -> None:
    (authority / lost).unlink()
    done = offline.heddle("certificates", "--dir", authority, "--node", "late", status=1)
    assert f"{lost} is missing" in done.stderr
    assert not (authority / lost).exists()


def start_agent(offline: Commands, tmp_path: Path, folder: Path, host: str = "127.0.0.2") -> str:
    settings = {
        "heddle.tls.dir": folder,
        "heddle.agent.cgroup": "off",
        "yarn.nodemanager.address": f"{host}:45454",
        "yarn.nodemanager.recovery.dir": tmp_path / "node",
    }
    words = [f"--set={key}={value}" for key, value in settings.items()]
    return offline.heddle("agent", *words, status=1).stderr


DAMAGE: dict[str, Callable[[Path], object]] = {
    "node.crt: No such file": lambda own: (own / "node.crt").unlink(),
    "node.crt is not a whole PEM": lambda own: (own / "node.crt").write_text("-----BEGIN CERT"),
    "node.key is not a PEM key": lambda own: (own / "node.key").write_text(
        openssl("pkey", "-in", own / "node.key", "-aes128", "-passout", "pass:secret")
    ),
    "chmod 600": lambda own: (own / "node.key").chmod(0o644),
    "is not the key of": lambda own: shutil.copy(own / "../rm/manager.key", own / "node.key"),
    "is for the manager rm": lambda own: shutil.copy(own / "../rm/manager.crt", own / "node.crt"),
    "of another authority": lambda own: shutil.copy(own / "node.crt", own / "authority.crt"),
    "node.crt expired on": lambda own: expire(own.parents[1], own / "node.crt"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_an_agent_names_the_fault_in_its_files(offline, authority, tmp_path, cause: str) -> None:
    own = authority / "hosts/127.0.0.2"
    DAMAGE[cause](own)
    assert cause in start_agent(offline, tmp_path, own)


def test_a_daemon_with_anothers_folder_does_not_start(offline, authority, tmp_path) -> None:
    folder = authority / "hosts/127.0.0.2"
    assert "--node 127.0.0.3" in start_agent(offline, tmp_path, folder, "127.0.0.3")
    done = offline.heddle("manager", f"--set=heddle.tls.dir={folder}", status=1)
    assert "manager.crt: No such file" in done.stderr
