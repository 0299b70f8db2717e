"""Calls to a cluster's ports, as a chosen user and from a chosen account."""

import http.client
import json
import os
import pwd
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hadoop_rpc import CLIENT, MASTER, Connection, address_in, field
from local_cluster import PATIENCE_S, Cluster, wait_for

ADMIN = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"


@contextmanager
def as_account(name: str | None) -> Iterator[None]:
    """A socket is of the account that opens it."""
    own = os.geteuid()
    os.seteuid(pwd.getpwnam(name).pw_uid if name else own)
    try:
        yield
    finally:
        os.seteuid(own)


@dataclass
class Answer:
    status: int
    headers: Any
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


def web(
    cluster: Cluster,
    path: str,
    method: str = "GET",
    body: object = None,
    account: str | None = None,
    headers: Mapping[str, str] | None = None,
    source: str = "127.0.0.1",
) -> Answer:
    address = cluster.description()["web"].removeprefix("http://")
    connection = http.client.HTTPConnection(address, timeout=PATIENCE_S, source_address=(source, 0))
    "".encode("idna")  # Another account may be unable to load the codec.
    with as_account(account):
        connection.connect()
    try:
        content = None if body is None else json.dumps(body)
        connection.request(
            method, path, content, {"Content-Type": "application/json", **(headers or {})}
        )
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def port(
    cluster: Cluster, key: str = "address", protocol: str = CLIENT, account: str | None = None
) -> Connection:
    """`key` follows "yarn.resourcemanager."."""
    address = address_in(cluster.conf, f"yarn.resourcemanager.{key}")
    "".encode("idna")
    with as_account(account):
        return Connection(address, protocol)


def name_of(app: bytes) -> str:
    return f"application_{field(app, 2)}_{field(app, 1):04}"


def submit_unmanaged(client: Connection, fields: Mapping[int, object] | None = None) -> bytes:
    app = field(client.call("getNewApplication"), 1)
    client.call("submitApplication", {1: {1: app, 5: {}, 7: 1, **(fields or {})}})
    return app


def report_of(client: Connection, app: bytes) -> bytes:
    return field(client.call("getApplicationReport", {1: app}), 1)


def master_of(cluster: Cluster, client: Connection, app: bytes) -> Connection:
    """It has yet to register."""
    token = wait_for(lambda: field(report_of(client, app), 19), "the master's token")
    return port(cluster, "scheduler.address", MASTER).with_token(token)
