#!/usr/bin/env python3
"""Runs a job through Heddle's client schema, and exits as `heddle run` would. Needs pycapnp.

usage: submit.py HOST:PORT COMMAND...
"""

import asyncio
import getpass
import os
import sys
from pathlib import Path
from typing import Any

import capnp  # type: ignore[import-untyped, unused-ignore]

SCHEMA = Path(__file__).resolve().parents[1] / "schema/client.capnp"
# pycapnp's own folder holds /capnp/c++.capnp, which the schema imports.
client = capnp.load(str(SCHEMA), imports=[str(Path(capnp.__file__).parents[1])])


async def call(manager: Any, **request: object) -> Any:
    """Every request is safe to repeat, so a refusal that is retriable is retried."""
    while True:
        reply = (await manager.call({"user": getpass.getuser(), **request})).reply
        if reply.which() != "refusal":
            return reply
        if not reply.refusal.retriable:
            sys.exit(reply.refusal.message)
        await asyncio.sleep(1)


async def run(host: str, port: int, command: list[str]) -> bool:
    stream = await capnp.AsyncIoStream.create_connection(host=host, port=port)
    connection = capnp.TwoPartyClient(stream)
    manager = connection.bootstrap().cast_as(client.Manager)

    application = (await call(manager, newApplication=None)).applicationId.to_dict()
    size = [{"type": "memory-mb", "amount": 512}, {"type": "vcores", "amount": 1}]
    job = {
        "name": "from-python",
        "groups": [{"count": 2, "resources": size}],
        "program": {
            "arguments": [os.fsencode(word) for word in command],
            "environment": [b"PATH=/usr/bin:/bin"],
            "folder": os.getcwdb(),
        },
    }
    await call(manager, submit={"application": application, "job": job})
    print("application_{clusterTimestamp}_{sequence:04}".format(**application), flush=True)

    version = 0
    while True:
        # Given the last report's version, the manager holds its answer until something changes.
        status = {"application": application, "sinceVersion": version}
        report = (await call(manager, status=status)).application
        version = report.version
        if report.summary.finalStatus != "undefined":
            print(report.diagnostics, end="", file=sys.stderr)
            return bool(report.summary.finalStatus == "succeeded")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    host, _, port = sys.argv[1].rpartition(":")
    sys.exit(0 if asyncio.run(capnp.run(run(host, int(port), sys.argv[2:]))) else 1)
