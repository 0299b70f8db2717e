"""A manager's web address as a plain HTTP client sees it, and applications with pages."""

import http.client
import json
import select
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from local_cluster import PATIENCE_S, wait_for

from .hadoop_install import SOURCES, compile_java, java_command
from .process import JAVA_PATIENCE_S, clean_environment

REST = "/ws/v1/cluster"


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def refusal(self) -> tuple[int, str]:
        return self.status, self.json["RemoteException"]["exception"]


def fields(value: Any, path: str = "") -> Iterator[str]:
    """The path and type of each value in a JSON document."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from fields(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from fields(each, path + "[]")
    else:
        yield f"{path}:{type(value).__name__}"


def entries(values: Mapping[str, object]) -> dict[str, Any]:
    return {"entry": [{"key": key, "value": each} for key, each in values.items()]}


class Web:
    """It sends paths as they are written, and follows no redirect."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.address = url.removeprefix("http://")

    def send(self, method: str, path: str, body: Any = None, headers=None, source=None) -> Answer:
        """A dictionary goes as JSON. `source` is the address to send from."""
        if isinstance(body, dict):
            body = json.dumps(body)
        headers = ({} if body is None else {"Content-Type": "application/json"}) | (headers or {})
        connection = http.client.HTTPConnection(
            self.address, timeout=PATIENCE_S, source_address=source and (source, 0)
        )
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path: str, **headers: str) -> Answer:
        return self.send("GET", path, headers=headers)

    def rest(self, path: str) -> Any:
        answer = self.get(REST + path)
        assert answer.status == 200, answer.text
        return answer.json

    def app(self, app: str) -> Any:
        return self.rest(f"/apps/{app}")["app"]

    def wait_for_state(self, app: str, state: str) -> None:
        wait_for(lambda: self.app(app)["state"] == state, f"{app} to be {state}")

    def submission(self, command: str | None, more: Mapping[str, object] | None = None) -> dict:
        """With no command its master is unmanaged."""
        return {
            "application-id": self.send("POST", REST + "/apps/new-application").json[
                "application-id"
            ],
            "application-name": "test",
            "application-type": "TEST",
            "max-app-attempts": 1,
            "resource": {"memory": 1024, "vCores": 1},
            "unmanaged-AM": command is None,
            "am-container-spec": {"commands": {"command": command}} if command else {},
            **(more or {}),
        }

    def submit(self, command: str | None, more=None, user: str = "ana") -> str:
        body = self.submission(command, more)
        answer = self.send("POST", f"{REST}/apps?user.name={user}", body)
        assert answer.status == 202, answer.text
        return body["application-id"]

    def kill(self, app: str, user: str = "ana", **options) -> Answer:
        path = f"{REST}/apps/{app}/state?user.name={user}"
        return self.send("PUT", path, {"state": "KILLED"}, **options)


class PageMasters:
    """One JVM that is the unmanaged master of any number of applications."""

    def __init__(self, web: Web, conf: Path) -> None:
        self._web = web
        self._jvm = subprocess.Popen(
            java_command("PageMasters", conf, compile_java(SOURCES / "PageMasters.java")),
            env=clean_environment() | {"HADOOP_USER_NAME": "ana"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "PageMasters":
        return self

    def __exit__(self, *_: object) -> None:
        with self._jvm:
            self._jvm.kill()

    def start(self, tracking_url: str) -> str:
        app = self._web.submit(None)
        self._tell("register", app, tracking_url)
        self._web.wait_for_state(app, "RUNNING")
        return app

    def finish(self, app: str, tracking_url: str) -> None:
        self._tell("finish", app, tracking_url)
        self._web.wait_for_state(app, "FINISHED")

    def _tell(self, *words: str) -> None:
        print(*words, file=self._jvm.stdin, flush=True)
        assert select.select([self._jvm.stdout], [], [], JAVA_PATIENCE_S)[0]
        assert self._jvm.stdout.readline() == "done\n"


class Visit(BaseHTTPRequestHandler):
    def reply(self, body: bytes | str = b"", status: int = 200, **headers: str) -> None:
        """An underscore in a header's name stands for a hyphen."""
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content_Length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.server.visits.append(self)
        self.server.answer(self)

    def do_HEAD(self) -> None:
        self.reply(Content_Type="text/plain")

    def log_message(self, *_: object) -> None:
        pass


class Pages(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Visit], None]) -> None:
        super().__init__(("127.0.0.1", 0), Visit)
        self.answer = answer
        self.visits: list[Visit] = []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"


@contextmanager
def serving(answer: Callable[[Visit], None]) -> Iterator[Pages]:
    with Pages(answer) as pages:
        threading.Thread(target=pages.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield pages
        finally:
            pages.shutdown()
