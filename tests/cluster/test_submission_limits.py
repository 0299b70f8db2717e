"""The client link, Hadoop's RPC and REST accept and refuse the same submissions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest
from callers import name_of, port, web
from hadoop_files import capacity_scheduler
from hadoop_rpc import RemoteError, field
from local_cluster import Cluster

SETTINGS = {
    "yarn.acl.enable": "true",
    "yarn.admin.acl": "boss",
    "yarn.cluster.max-application-priority": 10,
    "yarn.scheduler.maximum-allocation-mb": 2048,
    "yarn.resourcemanager.application.max-tags": 2,
}
RULES = {
    "root.acl_submit_applications": " ",
    "root.acl_administer_queue": " ",
    **{f"root.{queue}.acl_submit_applications": "ana" for queue in ("default", "closed", "full")},
    "root.default.accessible-node-labels": "gpu",
    "root.default.acl_application_max_priority": "[user=ana max_priority=5]",
    "root.closed.state": "STOPPED",
    "root.full.maximum-applications": 0,
}
SHARES = {"default": 70, "closed": 10, "full": 10, "private": 10}


@dataclass
class Asked:
    name: str = "job"
    queue: str = "default"
    memory_mb: int = 1024
    label: str = ""
    priority: int = 0
    tags: tuple[str, ...] = ()


# Each gives the application's id, or the refusal.
def by_command(cluster: Cluster, asked: Asked) -> str:
    words = ["--name", asked.name, "--queue", asked.queue, "--label", asked.label]
    words += ["--resources", f"memory-mb={asked.memory_mb}", "--priority", asked.priority]
    done = cluster.heddle(
        "run", "--detach", *words, "--", "true", env={"HADOOP_USER_NAME": "ana"}, status=None
    )
    return done.stdout.strip() or done.stderr.strip().removeprefix("heddle: ")


def by_rpc(cluster: Cluster, asked: Asked) -> str:
    with port(cluster).as_user("ana") as client:
        app = field(client.call("getNewApplication"), 1)
        submission = {1: app, 2: asked.name, 3: asked.queue, 4: {1: asked.priority}, 5: {5: "true"}}
        submission |= {9: {1: asked.memory_mb, 2: 1}, 12: list(asked.tags), 16: asked.label}
        try:
            client.call("submitApplication", {1: submission})
        except RemoteError as error:
            return error.message
    return name_of(app)


def by_rest(cluster: Cluster, asked: Asked) -> str:
    apps = "/ws/v1/cluster/apps"
    app = web(cluster, f"{apps}/new-application?user.name=ana", "POST").json["application-id"]
    body = {
        "application-id": app,
        "application-name": asked.name,
        "queue": asked.queue,
        "priority": asked.priority,
        "app-node-label-expression": asked.label,
        "application-tags": {"tag": asked.tags},
        "resource": {"memory": asked.memory_mb, "vCores": 1},
        "am-container-spec": {"commands": {"command": "true"}},
    }
    answer = web(cluster, f"{apps}?user.name=ana", "POST", body)
    return app if answer.status == 202 else answer.json["RemoteException"]["message"]


def ways_for(asked: Asked) -> list[Callable[[Cluster, Asked], str]]:
    """The command has no tags."""
    return [by_rpc, by_rest] + ([] if asked.tags else [by_command])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    files = {"capacity-scheduler.xml": capacity_scheduler(SHARES, RULES)}
    with Cluster(tmp_path_factory.mktemp("limits"), nodes=1, settings=SETTINGS, files=files) as up:
        yield up


@pytest.mark.parametrize(
    ("asked", "tags"),
    [
        (Asked(name="n" * 65_536, memory_mb=2048, label="gpu", priority=5), []),
        (Asked(tags=("Red", "green", "RED")), ["red", "green"]),
    ],
    ids=["at the limits", "tags in two cases"],
)
def test_each_way_accepts_it_and_keeps_the_same(cluster: Cluster, asked: Asked, tags) -> None:
    for way in ways_for(asked):
        app = way(cluster, asked)
        assert app.startswith("application_"), way
        kept = web(cluster, f"/api/v1/applications/{app}?user.name=ana").json
        assert [kept[key] for key in ("name", "queue", "label", "priority", "tags")] == [
            asked.name,
            "root.default",
            asked.label,
            asked.priority,
            tags,
        ]


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (Asked(name="n" * 65_537), "characters in its name"),
        (Asked(queue="defualt"), "did you mean default"),
        (Asked(queue="closed"), "is stopped"),
        (Asked(queue="private"), "may not submit"),
        (Asked(queue="full"), "its limit is 0"),
        (Asked(memory_mb=2049), "above the maximum allocation"),
        (Asked(label="ssd"), "cannot use label"),
        (Asked(priority=6), "may not use priority 6"),
        (Asked(tags=("a", "b", "c")), "max-tags"),
        (Asked(tags=("t" * 101,)), "max-tag.length"),
        (Asked(tags=("Naïve",)), "printable ASCII"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_way_refuses_it_in_the_same_words(cluster: Cluster, asked: Asked, words: str) -> None:
    refusals = {way(cluster, asked) for way in ways_for(asked)}
    assert len(refusals) == 1 and words in refusals.pop()
