"""A real Prometheus on loopback."""

import json
import re
import subprocess
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from local_cluster import http_get, wait_for


class Prometheus:
    def __init__(self, address: str) -> None:
        self._address = address

    def api(self, path: str) -> Any:
        return json.loads(http_get(f"http://{self._address}/api/v1/{path}"))["data"]

    def series(self, expression: str) -> list[Any]:
        return self.api(f"query?query={urllib.parse.quote(expression)}")["result"]

    def value(self, expression: str) -> float | None:
        """Of the first series."""
        return next((float(each["value"][1]) for each in self.series(expression)), None)


@contextmanager
def running_prometheus(folder: Path) -> Iterator[Prometheus]:
    """With the prometheus.yml in that folder."""
    log = folder / "prometheus.log"
    options = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"]
    command = ["prometheus", "--web.listen-address=127.0.0.1:0", *options]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as server:
        try:
            wait_for(lambda: "Server is ready" in log.read_text(), "Prometheus")
            listening = re.compile(r'"Listening on" address=(\S+)')
            yield Prometheus(wait_for(lambda: listening.search(log.read_text()), "its address")[1])
        finally:
            server.kill()
