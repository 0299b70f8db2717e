"""Hadoop's own client, in a container that runs as `nobody`."""

import shlex
import shutil
from collections.abc import Iterator

import pytest
from hadoop_files import capacity_scheduler
from root_agent import RootAgent, needs_root, root_agent

from .hadoop_install import listed_jars

pytestmark = [needs_root, pytest.mark.slow]


@pytest.fixture(scope="module")
def agent(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RootAgent]:
    queues = capacity_scheduler({"default": 100}, {"root.acl_administer_queue": " "})
    with root_agent(
        tmp_path_factory.mktemp("shared"),
        settings={"yarn.acl.enable": "true", "yarn.admin.acl": "boss"},
        files={"capacity-scheduler.xml": queues},
    ) as agent:
        agent.start(
            {"yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users": "true"}
        )
        shutil.copy(agent.cluster.conf / "yarn-site.xml", agent.shared)
        for number, jar in enumerate(listed_jars()):
            shutil.copy(jar, agent.shared / f"{number:03}.jar")
        yield agent


def victim_and_killer(agent: RootAgent) -> tuple[str, str]:
    """A job of Ana's, and the shell line of `yarn application -kill` for it."""
    app = agent.heddle("ana", "run", "--detach", "--", "sleep", 900).stdout.strip()
    entries = ":".join(map(str, [agent.shared, *sorted(agent.shared.glob("*.jar"))]))
    java = [shutil.which("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", entries]
    tool = "org.apache.hadoop.yarn.client.cli.ApplicationCLI"
    return app, shlex.join(
        ["env", "-u", "HADOOP_USER_NAME", *java, tool, "application", "-kill", app]
    )


def test_in_a_task_it_is_the_submitter(agent: RootAgent) -> None:
    app, kill = victim_and_killer(agent)
    assert "user bo may not kill" in agent.run("bo", kill, status=1).stderr
    agent.run("ana", kill)
    assert agent.cluster.status(app)["diagnostics"] == "Killed by ana."


def test_in_a_master_it_is_the_submitter(agent: RootAgent) -> None:
    app, kill = victim_and_killer(agent)
    assert agent.outcome(agent.submit_master("ana", kill))["exit_status"] == 0
    assert agent.cluster.status(app)["diagnostics"] == "Killed by ana."


def test_with_only_other_tokens_it_is_the_account(agent: RootAgent) -> None:
    _, kill = victim_and_killer(agent)
    other = "AmlkAnB3BGtpbmQA"  # "id", "pw" and "kind", with no service.
    assert (
        "user nobody may not kill"
        in agent.run("ana", f"HADOOP_TOKEN={other} {kill}", status=1).stderr
    )
