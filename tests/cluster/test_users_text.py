"""Users' text stays text in terminals, logs, labels and headers."""

import json
import re
import unicodedata
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass

import pytest
from hadoop_rpc import MASTER, Connection, RemoteError, address_in, field
from local_cluster import PATIENCE_S, Cluster, wait_for

# A forged line, two kinds of escape, a reversal, the end of a label, and invalid UTF-8.
FORGED = b"\r\nFORGED: 1\n"
STEERING = b'\x1b[2J\xc2\x9b2J\xe2\x80\xae"}\\\xff\xc3'
HOSTILE = b"x" + FORGED + STEERING
# All that a user's name may hold of that.
USER = b"u" + STEERING.replace(b"\x1b", b"")


@dataclass
class Scene:
    cluster: Cluster
    apps: list[str]


def submit(client: Connection, fields: dict) -> tuple[bytes, str]:
    application = field(client.call("getNewApplication"), 1)
    client.call("submitApplication", {1: {1: application, 2: HOSTILE, 7: 1, 5: {}, **fields}})
    return application, f"application_{field(application, 2)}_{field(application, 1):04}"


@pytest.fixture(scope="module")
def scene(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Scene]:
    """Under the FairScheduler, where a user's name or a job may make a queue."""
    with Cluster(
        tmp_path_factory.mktemp("text"),
        nodes=1,
        settings={"heddle.log.level": "debug"},
        files={"fair-scheduler.xml": "<allocations/>"},
    ) as cluster:
        port = address_in(cluster.conf, "yarn.resourcemanager.address")
        with Connection(port).as_user(USER) as client:
            with pytest.raises(RemoteError, match="tag .* not printable"):
                submit(client, {12: HOSTILE})
            named = {3: "plain", 10: HOSTILE, 12: '"}\\'}
            (finished, first), (killed, second) = submit(client, named), submit(client, named)
            about = {1: finished}
            token = wait_for(lambda: field(client.call("getApplicationReport", about), 1, 19), "it")
            masters = address_in(cluster.conf, "yarn.resourcemanager.scheduler.address")
            with Connection(masters, MASTER).with_token(token) as master:
                master.call("registerApplicationMaster", {1: HOSTILE, 3: HOSTILE})
                farewell = {1: HOSTILE, 2: b"http://a/" + HOSTILE, 3: 2}
                master.call("finishApplicationMaster", farewell)
            client.call("forceKillApplication", {1: killed, 2: HOSTILE})
            apps = [first, second]
            for queue in (HOSTILE, b"q" + STEERING, USER, "default"):
                try:
                    apps.append(submit(client, {3: queue})[1])
                except RemoteError as refusal:
                    assert "queue" in refusal.message.lower()
        program = HOSTILE.decode(errors="surrogateescape")
        apps.append(cluster.submit("--queue", "plain", "--", program))
        cluster.heddle("wait", apps[-1], status=1)
        wait_for(lambda: len(cluster.json("apps")["apps"]) == len(apps), "the lists")
        yield Scene(cluster, apps)


def assert_is_text(output: str) -> None:
    for letter in set(output) - {"\n", "\t"}:
        assert unicodedata.category(letter) not in ("Cc", "Cs") and letter != "\u202e", ascii(
            output
        )


def test_no_command_lets_text_steer_a_terminal(scene: Scene) -> None:
    commands = [["apps"], ["queues"], ["events"]]
    commands += [[verb, app] for verb in ("status", "why") for app in scene.apps]
    shown = ""
    for words in [*commands, ["wait", scene.apps[0]], ["wait", scene.apps[-1]]]:
        done = scene.cluster.heddle(*words, status=None)
        shown += done.stdout + done.stderr
    assert_is_text(shown)
    assert "FORGED" in shown
    for words in commands[:3]:
        assert not re.search("^FORGED", scene.cluster.heddle(*words).stdout, re.MULTILINE)


def test_json_keeps_the_text_and_mends_what_is_not_utf_8(scene: Scene) -> None:
    assert scene.cluster.status(scene.apps[0])["diagnostics"] == HOSTILE.decode(errors="replace")
    answer = fetch(scene, f"/ws/v1/cluster/apps/{scene.apps[0]}")
    assert json.loads(answer.read().decode())["app"]["name"] == HOSTILE.decode(errors="replace")
    for path in ("apps", "scheduler", f"apps/{scene.apps[0]}/appattempts"):
        assert json.loads(fetch(scene, f"/ws/v1/cluster/{path}").read().decode())


def test_no_text_forges_a_line_of_a_log_or_steers_its_reader(scene: Scene) -> None:
    logs = [path.read_bytes() for path in scene.cluster.dir.glob("*/*.log")]
    text = b"".join(logs).decode(errors="surrogateescape")
    assert "FORGED" in text
    assert_is_text(text)
    assert all(re.match(r"\d{4}-\d\d-\d\d ", line) for line in text.splitlines())


def test_no_text_breaks_out_of_a_label(scene: Scene) -> None:
    label = r'\w+="(?:[^"\\\n]|\\["\\n])*"'
    series = re.compile(rf"#.*|\w+(\{{{label}(,{label})*\}})? \S+")
    for line in fetch(scene, "/metrics").read().decode().split("\n")[:-1]:
        assert series.fullmatch(line), line


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_) -> None:
        return None


def fetch(scene: Scene, path: str):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), NoRedirects())
    try:
        return opener.open(scene.cluster.description()["web"] + path, timeout=PATIENCE_S)
    except urllib.error.HTTPError as answer:
        return answer


def test_no_text_writes_a_header(scene: Scene) -> None:
    escaped, app = urllib.parse.quote(HOSTILE), scene.apps[0]
    for path in [
        f"/ws/v1/cluster/apps?user.name={escaped}",
        f"/proxy/{app}/",
        f"/proxy/{app}?{escaped}",
        f"/proxy/redirect/{app}/{escaped}",
        f"/proxy/{escaped}/",
    ]:
        headers = fetch(scene, path).headers
        assert "FORGED" not in headers, path
        assert all(value.isascii() and value.isprintable() for value in headers.values()), path
