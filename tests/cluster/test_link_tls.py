"""The agents' link off loopback, between real processes."""

import select
import shutil
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from local_cluster import PATIENCE_S, wait_for
from private_network import AGENT_LINK_PORT, INSIDE, Site, connect, private_network
from test_certificates import expire

# The nodes are outside the trusted networks.
NODE, OTHER_NODE = "10.77.2.5", "10.77.2.6"
MANAGER_KEY = "heddle.manager.agent-address"


@pytest.fixture
def site(tmp_path: Path) -> Iterator[Site]:
    with private_network():
        site = Site(tmp_path)
        hosts = ["--manager", INSIDE, "--manager", NODE, "--node", NODE, "--node", OTHER_NODE]
        for authority in ("own", "foreign"):
            site.heddle("certificates", "--dir", tmp_path / authority, *hosts, "--node", INSIDE)
        try:
            yield site
        finally:
            site.stop()


def files(site: Site, host: str, authority: str = "own") -> Path:
    return site.folder / authority / "hosts" / host


def tls(site: Site, host: str, authority: str = "own") -> dict[str, object]:
    return {"heddle.tls.dir": files(site, host, authority)}


def context_with(protocol: int, certificate: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


@contextmanager
def serving(host: str, serve) -> Iterator[str]:
    """Gives the address, and serves one connection at a time."""

    def accept_all() -> None:
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(OSError):
                    serve(connection)

    with socket.create_server((host, 0)) as listener:
        threading.Thread(target=accept_all, daemon=True).start()
        yield f"{host}:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def relay(certificate: Path | None):
    """Lets an agent that believes itself on loopback reach the manager from a node's address."""

    def serve(agent: socket.socket) -> None:
        manager = connect(AGENT_LINK_PORT, NODE)
        if certificate:
            manager = context_with(ssl.PROTOCOL_TLS_CLIENT, certificate).wrap_socket(manager)
        with manager:
            manager.setblocking(False)
            while ready := select.select([agent, manager], [], [], PATIENCE_S)[0]:
                with suppress(ssl.SSLWantReadError):
                    if not (data := ready[0].recv(1 << 16)):
                        return
                    (manager if ready[0] is agent else agent).sendall(data)

    return serving("127.0.0.1", serve)


def test_a_certified_node_runs_jobs_from_an_untrusted_network(site: Site, tmp_path: Path) -> None:
    manager = site.start_manager(tls(site, NODE))
    agent = site.start_agent(NODE, {**tls(site, NODE), MANAGER_KEY: NODE})
    site.wait_for_node(NODE)
    (tmp_path / "large").write_bytes(bytes(range(256)) * 20_000)
    done = site.heddle("run", "--ship", tmp_path / "large", "--", "wc", "-c", "large")
    assert done.stdout == "5120000 large\n"
    agent.kill()
    site.start_agent(NODE, {**tls(site, NODE), MANAGER_KEY: NODE}).says("Registered")
    for line in (manager.log() + agent.log()).splitlines():
        assert line[:4].isdigit(), "a library has printed this"


def test_an_agent_finds_a_restarted_manager_at_once_however_long_it_was_away(site: Site) -> None:
    agent = site.start_agent(NODE, tls(site, NODE))
    agent.says("Connection refused")
    time.sleep(6)  # A pause that doubled would by now be seconds long.
    delays_s = []
    for _ in range(5):
        with socket.create_server((INSIDE, AGENT_LINK_PORT)) as port:
            opened = time.monotonic()
            with port.accept()[0]:
                delays_s.append(time.monotonic() - opened)
        time.sleep(0.4)
    assert sorted(delays_s)[2] < 0.5, delays_s
    site.start_manager(tls(site, INSIDE))
    site.wait_for_node(NODE)


def test_neither_side_takes_a_plain_link_off_loopback(site: Site) -> None:
    manager = site.start_manager({"heddle.trusted-networks": "10.77.0.0/16,127.0.0.1"})
    site.start_agent(NODE).fails_saying("heddle certificates")
    assert "refused an agent" not in manager.log()
    with relay(None) as address:
        site.start_agent(NODE, {MANAGER_KEY: address}).fails_saying("heddle.tls.dir")
    manager.says(f"refused an agent at {NODE}: a link without TLS")
    site.start_agent(NODE, tls(site, NODE)).says("lacks heddle.tls.dir")
    manager.says("set heddle.tls.dir on the manager")
    assert site.json("nodes")["nodes"] == []


def test_a_certificate_speaks_only_for_its_own_node(site: Site) -> None:
    site.start_manager(tls(site, INSIDE))
    with relay(files(site, NODE) / "node.crt") as address:
        other = site.start_agent(OTHER_NODE, {MANAGER_KEY: address})
        other.fails_saying(f"the certificate of {NODE} does not speak for {OTHER_NODE}")
        site.start_agent(NODE, {MANAGER_KEY: address})
        site.wait_for_node(NODE)
    assert len(site.json("nodes")["nodes"]) == 1


def test_the_manager_takes_only_a_current_nodes_certificate_of_its_own_authority(site) -> None:
    manager = site.start_manager(tls(site, INSIDE))
    expire(site.folder / "own", files(site, OTHER_NODE) / "node.crt")
    for certificate, alert in [
        (None, "CERTIFICATE_REQUIRED"),
        (files(site, NODE, "foreign") / "node.crt", "UNKNOWN_CA"),
        (files(site, OTHER_NODE) / "node.crt", "CERTIFICATE_EXPIRED"),
        (files(site, INSIDE) / "manager.crt", "UNSUPPORTED_CERTIFICATE"),
    ]:
        context = context_with(ssl.PROTOCOL_TLS_CLIENT, certificate)
        with context.wrap_socket(connect(AGENT_LINK_PORT, NODE)) as link:
            with pytest.raises(ssl.SSLError, match=alert):
                link.recv(1)
    manager.says("it has no certificate")
    manager.says("has expired, is of another authority, or is not a node's")


def test_an_agent_checks_the_managers_authority_role_name_and_dates(site: Site) -> None:
    expired = Path(shutil.copytree(files(site, INSIDE), site.folder / "expired")) / "manager.crt"
    expire(site.folder / "own", expired)
    heard: list[bytes] = []
    for certificate, cause in [
        (files(site, INSIDE, "foreign") / "manager.crt", "is of another authority"),
        (files(site, INSIDE) / "node.crt", "is not a manager's"),
        (files(site, NODE) / "manager.crt", "is for another host"),
        (expired, "has expired"),
    ]:

        def pose(connection: socket.socket, certificate: Path = certificate) -> None:
            context = context_with(ssl.PROTOCOL_TLS_SERVER, certificate)
            with context.wrap_socket(connection, server_side=True) as link:
                heard.append(link.recv(1))

        with serving(INSIDE, pose) as address:
            # The system's trust store counts for nothing.
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("SSL_CERT_FILE", str(site.folder / "foreign/authority.crt"))
                agent = site.start_agent(NODE, {**tls(site, NODE), MANAGER_KEY: address})
            agent.says(f"its certificate {cause}")
            agent.kill()
    assert not any(heard)


def test_an_agent_is_told_when_the_manager_does_not_trust_its_authority(site: Site) -> None:
    site.start_manager(tls(site, INSIDE))
    trusted = files(site, NODE, "foreign") / "authority.crt"
    trusted.write_text(trusted.read_text() + (site.folder / "own/authority.crt").read_text())
    site.start_agent(NODE, tls(site, NODE, "foreign")).says("does not trust this machine's")


def test_files_with_windows_line_ends_serve_and_a_near_expiry_is_announced(site: Site) -> None:
    site.heddle("certificates", "--dir", site.folder / "own", "--renew", "--days", 3)
    for path in files(site, NODE).iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    site.start_manager(tls(site, INSIDE)).says("manager.crt expires on")
    site.start_agent(NODE, tls(site, NODE)).says("node.crt expires on")
    site.wait_for_node(NODE)


@pytest.mark.slow
def test_a_stalled_handshake_or_a_silent_peer_is_dropped(site: Site) -> None:
    manager = site.start_manager(tls(site, INSIDE))
    with ExitStack() as stack:
        silent, stalled = (stack.enter_context(connect(AGENT_LINK_PORT, NODE)) for _ in range(2))
        stalled.sendall(b"\x16\x03\x01")
        assert (silent.recv(1), stalled.recv(1)) == (b"", b"")
    wait_for(lambda: "stalled" in manager.log() and "sent nothing" in manager.log(), "two lines")
