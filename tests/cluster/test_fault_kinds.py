"""Each kind of fault does to a live cluster what docs/reference/faults.md says, and then ends."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import StartCluster
from local_cluster import Cluster, until_exists, wait_for
from test_agent import agent_words

LONG_S = 600


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    settings = {
        "yarn.admin.acl": "ops",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 300,
        "yarn.nodemanager.container-monitor.interval-ms": 200,
    }
    cluster = Cluster(tmp_path_factory.mktemp("faults"), settings=settings)
    try:
        cluster.wait_until_up()
        yield cluster
    finally:
        cluster.stop()
        print(cluster.daemon_logs(last_characters=6000))


@pytest.fixture
def live(shared: Cluster) -> Iterator[Cluster]:
    wait_for(lambda: set(states(shared).values()) == {"RUNNING"}, "both nodes")
    yield shared
    shared.heddle("fault", "clear")


def states(cluster: Cluster) -> dict[str, str]:
    return {each["node"]: each["state"] for each in cluster.nodes()}


def first_node(cluster: Cluster) -> str:
    return cluster.description()["agents"][0]["node"]


def add(cluster: Cluster, *words: object, seconds: float = LONG_S) -> Any:
    return cluster.json("fault", "add", *words, "--for", seconds)["faults"][0]


def events(cluster: Cluster, kind: str) -> list[str]:
    return [each["message"] for each in cluster.json("events")["events"] if each["kind"] == kind]


def depth(cluster: Cluster, kind: str) -> float | None:
    return cluster.metric(f'heddle_mailbox_depth{{kind="{kind}"}}')


def test_a_fault_is_listed_logged_and_counted_until_it_expires(live: Cluster) -> None:
    injected = 'heddle_faults_injected_total{kind="drop"}'
    active = 'heddle_faults_active{kind="drop"}'
    before = live.metric(injected)
    assert before is not None
    narrow = ["drop", "node", "--from", "link", "--type", "Logs", "--probability", 0.5]
    lasting = add(live, *narrow)
    assert lasting["details"] == "from link, of type Logs, with probability 0.5"
    brief = add(live, *narrow, seconds=0.2)["id"]
    expiry = f"fault {brief} expired: drop node for 0.2 s ({lasting['details']})"
    wait_for(lambda: expiry in events(live, "fault_ended"), "the expiry")
    assert [each["id"] for each in live.json("fault", "list")["faults"]] == [lasting["id"]]
    wait_for(lambda: (live.metric(injected), live.metric(active)) == (before + 2, 1), "the counts")
    assert events(live, "fault")[-1].startswith(f"{lasting['user']} injected fault {brief}: drop")
    assert expiry in live.daemon_logs()

    live.heddle("fault", "add", "crash", "metrics")
    live.heddle("fault", "clear")
    wait_for(lambda: (live.metric(injected), live.metric(active)) == (before + 2, 0), "the counts")


@pytest.mark.parametrize(
    ("words", "status", "remedy"),
    [
        ("melt store --for 1", 2, "crash, stall, drop, delay, repeat, cut, usage, fail, kill"),
        ("stall store", 2, "--for SECONDS"),
        ("stall store --for 3601", 1, "at most 3600"),
        ("stall queue:root.nope --for 1", 1, "no actor queue:root.nope"),
        ("stall admin:faults --for 1", 1, "no actor admin:faults"),
        ("stall store --type Launch --for 1", 1, "--type is only for drop, delay and repeat"),
        ("drop store --type Lunch --for 1", 1, "Launch"),
        ("drop store --from mars --for 1", 1, "no sender"),
        ("drop store --probability nan --for 1", 2, "above 0 and up to 1"),
        ("delay store --for 1", 1, "--by SECONDS"),
        ("cut scheduler --for 1", 1, "link:NODE"),
        ("cut link --toward mars --for 1", 2, "agent or manager"),
        ("usage agent --for 1", 1, "--memory PERCENT"),
        ("fail node --for 1", 1, "name store"),
        ("kill store", 1, "name manager"),
        ("kill agent:nowhere:1", 1, "no agent is connected"),
    ],
)
def test_a_senseless_fault_is_refused_with_its_remedy(
    shared: Cluster, words: str, status: int, remedy: str
) -> None:
    assert remedy in shared.heddle("fault", "add", *words.split(), status=status).stderr
    assert shared.json("fault", "list") == {"faults": []}


def test_only_administrators_may_touch_faults(live: Cluster) -> None:
    for words in (["add", "crash", "metrics"], ["list"], ["clear"]):
        done = live.heddle("fault", *words, env={"HADOOP_USER_NAME": "eve"}, status=1)
        assert "not an administrator" in done.stderr
        live.heddle("fault", *words, env={"HADOOP_USER_NAME": "ops"})


def test_a_stalled_admin_actor_holds_a_reload_until_the_fault_is_cleared(live: Cluster) -> None:
    add(live, "stall", "admin")
    reload = live.start("reload")
    time.sleep(0.5)
    assert reload.poll() is None
    live.heddle("fault", "clear")
    assert reload.wait(90) == 0
    live.heddle("fault", "add", "crash", "admin")
    live.heddle("reload")
    assert "admin: crashed, and restarts" in live.daemon_logs()


def test_a_drop_loses_only_the_chosen_messages_of_actors_that_start_later(live: Cluster) -> None:
    add(live, "drop", "application", "--from", "scheduler", "--type", "ContainerChanges")
    add(live, "drop", "application", "--from", "node", "--type", "ContainerNews")
    app = live.submit("--", "echo", "ran")
    wait_for(lambda: live.heddle("logs", app).stdout == "ran\n", "the task's output")
    assert [each["state"] for each in live.status(app)["containers"]] == ["NEW"]
    live.heddle("fault", "clear")
    live.heddle("wait", app)


def test_a_delay_makes_the_chosen_messages_late(live: Cluster) -> None:
    add(live, "delay", "scheduler", "--type", "ApplicationUpdates", "--by", 1.5)
    began = time.monotonic()
    live.heddle("run", "--", "true")
    assert time.monotonic() - began >= 1.5


def test_repeated_messages_start_nothing_twice(live: Cluster, tmp_path: Path) -> None:
    for target in ("scheduler", "store", "queue", "application", "agent", "container"):
        add(live, "repeat", target)
    add(live, "repeat", "node", "--from", "application")
    live.heddle("run", "-n", 12, "--", "sh", "-c", "echo $HEDDLE_TASK_INDEX >> ran", cwd=tmp_path)
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(12))
    add(live, "repeat", "metrics", "--type", "Event")
    add(live, "drop", "store", "--type", "Logs")
    assert events(live, "fault")[-1] == events(live, "fault")[-2]


@pytest.mark.parametrize("toward", [[], ["--toward", "manager"]])
def test_a_cut_link_silences_its_node_alone(live: Cluster, toward: list[str]) -> None:
    node = first_node(live)
    add(live, "cut", f"link:{node}", *toward)
    wait_for(lambda: states(live)[node] == "UNHEALTHY", "the node's silence")
    ran = live.json("wait", live.submit("-n", 2, "--", "true"))["containers"]
    assert node not in {each["node"] for each in ran}


def test_a_link_cut_toward_the_agent_carries_news_and_no_orders(
    live: Cluster, tmp_path: Path
) -> None:
    ending = live.submit("--", *until_exists(tmp_path / "go"))
    live.wait_until_running(ending)
    add(live, "cut", "link", "--toward", "agent")
    held = live.submit("--", "touch", tmp_path / "ran")
    wait_for(lambda: live.status(held)["containers"] or "UNHEALTHY" in states(live).values(), "it")
    (tmp_path / "go").touch()
    # A node that a loaded machine made late needs an order before it can report again.
    wait_for(lambda: not live.running(ending) or "UNHEALTHY" in states(live).values(), "the news")
    assert not (tmp_path / "ran").exists()
    live.heddle("fault", "clear")
    live.heddle("wait", held)


def test_an_agents_fault_expires_while_its_link_is_cut(live: Cluster) -> None:
    node = first_node(live)
    app = live.submit("-n", 8, "--", "sleep", 300)
    live.wait_until_running(app, 8)
    add(live, "cut", f"link:{node}")
    add(live, "stall", f"agent:{node}", seconds=1)
    # The stalled agent can act on this only once its stall is over.
    add(live, "usage", f"agent:{node}", "--memory", 200)
    wait_for(lambda: "Killed for using 2048 MiB" in live.daemon_logs(), "the agent to act")
    live.heddle("fault", "clear")
    live.heddle("kill", app)


def test_faked_usage_is_what_the_manager_measures(live: Cluster) -> None:
    app = live.submit("--resources", "memory-mb=2048,vcores=2", "--", "sleep", 300)
    node = live.wait_until_running(app)[0]["node"]

    def measured() -> Any:
        return next(each["measured"] for each in live.nodes() if each["node"] == node)

    add(live, "usage", f"agent:{node}", "--memory", 75, "--cpu", 150)
    wait_for(lambda: measured() == {"memory-mb": 1536, "vcores": 3}, "the faked use")
    live.heddle("fault", "clear")
    wait_for(lambda: measured()["memory-mb"] < 100, "the real use")
    live.heddle("kill", app)


def test_a_failing_store_refuses_new_work_and_keeps_the_old(live: Cluster, tmp_path: Path) -> None:
    app = live.submit("--", *until_exists(tmp_path / "go"))
    live.wait_until_running(app)
    add(live, "fail", "store")
    assert "injected fault" in live.heddle("run", "--detach", "--", "true", status=1).stderr
    (tmp_path / "go").touch()
    live.heddle("fault", "clear")
    live.heddle("wait", app)


def test_a_stalled_store_holds_a_submission_back(live: Cluster) -> None:
    add(live, "stall", "store")
    run = live.start("run", "--detach", "--", "true")
    wait_for(lambda: depth(live, "store"), "mail for the store")
    assert run.poll() is None
    live.heddle("fault", "clear")
    assert run.wait(90) == 0


def test_containers_outlast_crashes_and_kills_of_every_process(
    live: Cluster, tmp_path: Path
) -> None:
    script = 'echo $HEDDLE_TASK_INDEX >> "$0"; exec "$@"'
    app = live.submit(
        "-n", 8, "--", "sh", "-c", script, tmp_path / "ran", *until_exists(tmp_path / "go")
    )
    live.wait_until_running(app, 8)
    for target in ("container", "agent"):
        live.heddle("fault", "add", "crash", target)
    wait_for(lambda: live.daemon_logs().count(": crashed, and restarts") >= 10, "the crashes")

    before = live.description()
    live.heddle("fault", "add", "kill", f"agent:{first_node(live)}")
    wait_for(lambda: live.description()["agents"][0] != before["agents"][0], "a new agent")
    assert live.description()["agents"][1] == before["agents"][1]
    live.heddle("fault", "add", "kill", "manager")
    wait_for(lambda: live.description()["manager"] != before["manager"], "a new manager")

    (tmp_path / "go").touch()
    live.heddle("wait", app)
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(8))


def test_clearing_lifts_what_an_earlier_manager_left_on_an_agent(live: Cluster) -> None:
    add(live, "drop", "agent", "--type", "Launch")
    wait_for(lambda: live.daemon_logs().count("drop agent for 600 s") >= 3, "both agents")
    live.crash_manager()
    wait_for(lambda: set(states(live).values()) == {"RUNNING"}, "both nodes")
    live.heddle("fault", "clear")
    live.heddle("run", "-n", 8, "--", "true")


def test_the_ledger_is_audited(live: Cluster) -> None:
    before = wait_for(lambda: live.metric("heddle_audits_total"), "the first audit")
    live.heddle("run", "--", "true")
    wait_for(lambda: (live.metric("heddle_audits_total") or 0) > before, "another audit")
    assert live.metric("heddle_audit_failures_total") == 0


def test_an_agent_ignores_faults_unless_its_own_configuration_allows_them(
    start_cluster: StartCluster, tmp_path: Path
) -> None:
    cluster = start_cluster(nodes=1)
    log = tmp_path / "agent.log"
    with log.open("w") as errors:
        words = [*agent_words(tmp_path / "node"), "--set=heddle.faults.enabled=false"]
        agent = cluster.start(*words, stderr=errors)
    wait_for(lambda: list(states(cluster).values()) == ["RUNNING"] * 2, "the second node")
    (node,) = set(states(cluster)) - {first_node(cluster)}
    add(cluster, "stall", f"agent:{node}")
    cluster.heddle("fault", "add", "kill", f"agent:{node}")
    wait_for(lambda: "is off here, ignores fault 2" in log.read_text(), "the agent's refusal")
    cluster.heddle("run", "--resources", "memory=6g", "--", "true")
    assert agent.poll() is None
