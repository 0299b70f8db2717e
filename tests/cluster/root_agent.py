"""An agent that runs as root, in a mount namespace with accounts and small disks of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest
from hadoop_files import properties, write_folder
from local_cluster import HEDDLE, PATIENCE_S, Cluster, http_get, wait_for
from test_agent import port_for

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change accounts")

HOST = "127.0.0.9"
DISK_CHECK = "yarn.nodemanager.disk-health-checker."
UIDS = {
    "root": 0,
    "daemon": 1,
    "heddle-bridge": 990,
    "hdfs": 61000,
    "ana": 61001,
    "bo": 61002,
    "nobody": 65534,
}
WEAVERS_GID = 61100


class RootAgent:
    """The only node that takes work in its cluster. Anyone can write in `shared`."""

    def __init__(self, cluster: Cluster, folder: Path, namespace: int) -> None:
        self.cluster, self.dir, self._namespace = cluster, folder, namespace
        self.name = f"{HOST}:{port_for(folder)}"
        self.shared = folder / "shared"
        self.shared.mkdir()
        self.shared.chmod(0o1777)
        self.log = folder / "agent.log"
        self.process: subprocess.Popen[bytes] | None = None
        accounts = {
            "passwd": "".join(f"{name}:x:{n}:{n}::/:/bin/sh\n" for name, n in UIDS.items()),
            "group": "".join(f"{name}:x:{n}:\n" for name, n in UIDS.items())
            + f"weavers:x:{WEAVERS_GID}:ana\n",
        }
        for name in accounts:
            self.inside("mount", "--bind", write_folder(folder, accounts) / name, f"/etc/{name}")

    def _entering(self, *command: object) -> list[str]:
        return ["nsenter", f"--mount=/proc/{self._namespace}/ns/mnt", *map(str, command)]

    def inside(self, *command: object) -> None:
        subprocess.run(self._entering(*command), check=True)

    def seen(self, path: Path) -> Path:
        """The path by which this process reaches what the agent has at `path`."""
        return Path(f"/proc/{self._namespace}/root{path}")

    def small_disk(self, name: str, size: str = "4m") -> Path:
        disk = self.dir / name
        disk.mkdir()
        self.inside("mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", disk)
        return disk

    def launch(
        self, settings: Mapping[str, object] | None = None, files: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """With groups, a capability, a descriptor and a variable that no container should get."""
        self.kill()
        layout = json.loads((self.cluster.dir / "layout.json").read_text())
        site = {
            "heddle.manager.agent-address": f"127.0.0.1:{layout['agent_port']}",
            "yarn.nodemanager.address": self.name,
            "yarn.nodemanager.webapp.address": f"{HOST}:0",  # Which tells one start from the next.
            "yarn.nodemanager.recovery.dir": self.dir / "node",
            "yarn.nodemanager.resource.memory-mb": 16384,
            "yarn.nodemanager.resource.cpu-vcores": 16,
            "heddle.agent.cgroup": "off",
            DISK_CHECK + "max-disk-utilization-per-disk-percentage": 100,
            **(settings or {}),
        }
        shutil.rmtree(self.dir / "conf", ignore_errors=True)
        conf = write_folder(self.dir / "conf", {"yarn-site.xml": properties(site), **(files or {})})
        rights = ["setpriv", "--groups=0,4", "--inh-caps=+kill", "--ambient-caps=+kill"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._entering(*rights, HEDDLE, "agent", "--conf", conf),
                env=self.cluster.environment({"AGENTS_SECRET": "hush"}),
                stdout=log,
                stderr=log,
                pass_fds=[log.fileno()],
                umask=0o077,
            )
        return self.process

    def start(
        self,
        settings: Mapping[str, object] | None = None,
        files: Mapping[str, str] | None = None,
        state: str = "RUNNING",
    ) -> None:
        """In place of the last one, which gets kill -9."""
        self.kill()
        before = self.report().get("http_address")
        process = self.launch(settings, files)

        def has_joined() -> bool:
            assert process.poll() is None, self.log.read_text()
            report = self.report()
            return report.get("http_address") != before and report["state"] == state

        wait_for(has_joined, f"the agent to be {state}")

    def refusal(
        self, settings: Mapping[str, object] | None = None, files: Mapping[str, str] | None = None
    ) -> str:
        """What an agent that must not start says."""
        assert self.launch(settings, files).wait(PATIENCE_S) == 1
        return self.log.read_text().splitlines()[-1]

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def report(self) -> Any:
        return next((each for each in self.cluster.nodes() if each["node"] == self.name), {})

    def wait_until(self, state: str) -> Any:
        return wait_for(lambda: (now := self.report())["state"] == state and now, state)

    def get(self, path: str) -> tuple[int, str]:
        try:
            return 200, http_get(f"http://{self.report()['http_address']}{path}")
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def metrics(self) -> dict[str, float]:
        lines = (line.rpartition(" ") for line in self.get("/metrics")[1].splitlines())
        return {name: float(value) for name, _, value in lines if not name.startswith("#")}

    def heddle(self, user: str, *words: object, status: int = 0) -> Any:
        env = {"HADOOP_USER_NAME": user}
        return self.cluster.heddle(*words, env=env, cwd=self.shared, status=status)

    def run(self, user: str, script: str, *options: object, status: int = 0) -> Any:
        return self.heddle(user, "run", *options, "--", "sh", "-c", script, status=status)

    def submit_master(
        self,
        user: str,
        script: str,
        resources: Mapping[str, tuple[str, Path, str]] | None = None,
        viewers: str = " ",
    ) -> str:
        """Runs a script as a Hadoop container. A resource is a scheme, a path and a visibility."""
        descriptor, path = tempfile.mkstemp(dir=self.dir)
        with open(descriptor, "w") as file:
            file.write(script)
            os.fchmod(descriptor, 0o644)
        wanted = {
            link: {
                "resource": f"{scheme}://{source}",
                "type": "ARCHIVE",
                "visibility": visibility,
                "timestamp": source.stat().st_mtime_ns // 1_000_000,
            }
            for link, (scheme, source, visibility) in (resources or {}).items()
        }
        app = self._post(user, "/new-application", {})["application-id"]
        spec = {
            "commands": {"command": f"sh {path} 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"},
            "local-resources": {"entry": [{"key": k, "value": v} for k, v in wanted.items()]},
            "application-acls": {"entry": [{"key": "VIEW_APP", "value": viewers}]},
        }
        size = {"memory": 1024, "vCores": 1}
        body = {"application-id": app, "max-app-attempts": 1, "resource": size}
        self._post(user, "", body | {"am-container-spec": spec})
        return app

    def outcome(self, app: str) -> Any:
        """Of an application's only container."""
        self.cluster.heddle("wait", app, status=None)
        [container] = self.cluster.status(app)["containers"]
        return container

    def _post(self, user: str, path: str, body: object) -> Any:
        url = f"{self.cluster.description()['web']}/ws/v1/cluster/apps{path}?user.name={user}"
        request = urllib.request.Request(
            url, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(request, timeout=PATIENCE_S) as response:
            return json.loads(response.read() or "{}")

    def stop(self) -> None:
        try:
            for app in self.cluster.json("apps")["apps"]:
                if app["final_status"] == "UNDEFINED" and self.process.poll() is None:
                    self.cluster.heddle("kill", app["id"])
        finally:
            self.kill()
            print(self.log.read_text()[-4000:])


@contextmanager
def root_agent(folder: Path, **cluster_options: Any) -> Iterator[RootAgent]:
    """It has yet to be started."""
    with ExitStack() as stack:
        cluster = Cluster(folder, nodes=1, **cluster_options)
        stack.callback(cluster.stop)
        cluster.wait_until_up()
        cluster.heddle("drain", cluster.hosts()[0])
        # Only its owner can enter pytest's folder.
        own = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="heddle-", dir="/tmp")))
        own.chmod(0o755)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = stack.enter_context(
            subprocess.Popen(["unshare", "--mount", "sh", "-c", "echo; exec cat"], **pipes)
        )
        assert holder.stdout and holder.stdout.readline(), "no mount namespace could be made"
        agent = RootAgent(cluster, own, holder.pid)
        stack.callback(agent.stop)
        yield agent
