"""A real manager and agent, with the stock nodes and applications of some Inputs."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from callers import name_of, report_of, submit_unmanaged
from conformance.web import Web
from hadoop_files import properties, write_folder
from hadoop_rpc import CLIENT, MASTER, TRACKER, Connection, decode, field
from local_cluster import Commands, wait_for
from separate_daemons import WEB_KEY, Daemon, agent_options, free_addresses, lone_manager_site

from .inputs import ADMINISTRATOR, AGENT_LABEL, AGENT_QUEUE, USERS_QUEUE, Inputs, StockNode

_HOST = "127.0.9.1"
_HOUR_MS = 3_600_000
_RM, _NM = "yarn.resourcemanager.", "yarn.nodemanager."
# It outlasts the measurements, and ends by itself if they are interrupted.
LONG_TASK = "echo begun; exec sleep 300"


@dataclass(frozen=True)
class Application:
    id: bytes
    user: str

    @property
    def name(self) -> str:
        return name_of(self.id)

    @property
    def attempt(self) -> dict:
        return {1: self.id, 2: 1}


class Master:
    """An unmanaged one. Its containers on stock nodes are never started."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.granted: list[bytes] = []
        self.node_token: bytes | None = None
        self._response_id = 0

    def register(self, tracking_url: str = "") -> bytes:
        return self.connection.call("registerApplicationMaster", {3: tracking_url})

    def allocate(self, request: dict | None = None) -> bytes:
        self._response_id += 1
        return self.connection.call("allocate", {**(request or {}), 4: self._response_id - 1})

    def take(self, count: int, memory_mb: int = 1024) -> list[bytes]:
        """Returns once it has that many more containers."""
        asks = [{1: {1: {1: 1}, 2: "*", 3: {1: memory_mb, 2: 1}, 4: count}}]
        had = len(self.granted)

        def has_all() -> bool:
            reply = decode(self.allocate(asks.pop() if asks else None))
            self.granted += reply[3]
            self.node_token = field(reply[9][0], 2) if reply[9] else self.node_token
            return len(self.granted) == had + count

        wait_for(has_all, f"{count} containers")
        return self.granted[had:]


class FilledCluster:
    """It leaves no process behind its `with` block."""

    def __init__(self, program: Path, folder: Path, inputs: Inputs) -> None:
        self.folder, self.inputs = folder, inputs
        self.size, self.dice = inputs.size, inputs.dice
        self.cleanup = ExitStack()
        self._clients: dict[str, Connection] = {}
        self.site = lone_manager_site(folder, _HOST) | self._settings()
        self.files = {
            "yarn-site.xml": properties(self.site),
            "core-site.xml": inputs.core_site(),
            "capacity-scheduler.xml": inputs.capacity_scheduler(),
            "racks": inputs.topology(),
        }
        conf = write_folder(folder / "conf", self.files)
        self.commands = Commands(conf)
        self.commands.program = program
        self.web = Web(f"http://{self.site[WEB_KEY]}")
        self.agent_address, agent_web = free_addresses("127.0.9.2", 2)
        self.agent_web = Web(f"http://{agent_web}")
        self.manager = Daemon([program, "manager", "--conf", conf], folder / "manager.log")
        self.agent = Daemon(
            [program, "agent", "--conf", conf, *self._agent_options()], folder / "agent.log"
        )

    def _settings(self) -> dict[str, object]:
        return {
            "yarn.acl.enable": "true",
            "yarn.admin.acl": ADMINISTRATOR,
            "yarn.cluster.max-application-priority": 10,
            "heddle.faults.enabled": "true",
            "net.topology.table.file.name": self.folder / "conf/racks",
            _RM + "max-completed-applications": self.size.applications + 100,
            # The stock nodes and the masters stay silent, so that the manager is idle.
            _RM + "nodemanagers.heartbeat-interval-ms": _HOUR_MS // 6,
            _RM + "rm.container-allocation.expiry-interval-ms": _HOUR_MS,
            "yarn.nm.liveness-monitor.expiry-interval-ms": _HOUR_MS,
            "yarn.am.liveness-monitor.expiry-interval-ms": _HOUR_MS,
        }

    def _agent_options(self) -> list[str]:
        disks = [self.folder / f"disks/{number}" for number in range(self.size.disks)]
        settings = {
            _NM + "local-dirs": ",".join(f"{disk}/local" for disk in disks),
            _NM + "log-dirs": ",".join(f"{disk}/logs" for disk in disks),
            _NM + "webapp.address": self.agent_web.address,
            _NM + "node-labels.provider.configured-node-partition": AGENT_LABEL,
        }
        options = agent_options(self.folder / "agent", self.agent_address, 64 * self.size.tasks)
        return [*options, *(f"--set={key}={value}" for key, value in settings.items())]

    def __enter__(self) -> "FilledCluster":
        with ExitStack() as on_failure:
            on_failure.enter_context(self.cleanup)
            for daemon in (self.manager, self.agent):
                self.cleanup.callback(daemon.end)
                self.start(daemon)
            # What is still on it is undone while the daemons run.
            self.work = self.cleanup.enter_context(ExitStack())
            self._fill()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def start(self, daemon: Daemon) -> None:
        def is_ready() -> bool:
            assert daemon.process.poll() is None, daemon.said()[-4000:]
            web = self.web if daemon is self.manager else self.agent_web
            try:
                return web.get("/readyz").status == 200
            except OSError:
                return False

        daemon.start()
        wait_for(is_ready, "a daemon to be ready")

    def connect(self, key: str, protocol: str) -> Connection:
        """`key` follows "yarn.resourcemanager."."""
        return self.work.enter_context(Connection(str(self.site[_RM + key]), protocol))

    def client(self, user: str) -> Connection:
        if user not in self._clients:
            self._clients[user] = self.connect("address", CLIENT).as_user(user)
        return self._clients[user]

    def register(self, node: StockNode) -> bytes:
        size = {1: node.memory_mb, 2: node.vcores}
        labels = {8: {1: {1: node.label}}} if node.label else {}
        return self.tracker.call(
            "registerNodeManager", {1: node.id, 3: 8042, 4: size, 5: "3.4.2", **labels}
        )

    def submit(self, queue: str | None = None) -> Application:
        user = self.dice.choice(self.inputs.users)
        own_queue = self.dice.random() < 0.1
        usual = f"{USERS_QUEUE}.{user}" if own_queue else self.dice.choice(self.inputs.leaves)
        name, *tags = self.inputs.names(self.dice.randint(1, 3))
        # The other types are kept off agents.
        kind = "SPARK" if queue == AGENT_QUEUE else self.dice.choice(["SPARK", "MAPREDUCE", "TEZ"])
        fields = {2: name, 3: queue or usual, 10: kind, 12: tags}
        return Application(submit_unmanaged(self.client(user), fields), user)

    def master_of(self, application: Application) -> Master:
        """It has yet to register."""
        client = self.client(application.user)
        token = wait_for(lambda: field(report_of(client, application.id), 19), "a master's token")
        return Master(self.connect("scheduler.address", MASTER).with_token(token))

    def kill(self, application: Application) -> bytes:
        return self.client(application.user).call("forceKillApplication", {1: application.id})

    def start_job(self, tasks: int) -> str:
        """Returns once they all run."""
        words = ["--detach", "--queue", AGENT_QUEUE, "-n", tasks, "--", "sh", "-c", LONG_TASK]
        job = self.commands.heddle("run", *words).stdout.strip()
        self.work.callback(self.commands.heddle, "kill", job, status=None)

        def all_run() -> bool:
            containers = self.commands.json("status", job)["containers"]
            return sum(each["state"] == "RUNNING" for each in containers) == tasks

        wait_for(all_run, "a job's tasks")
        return job

    def _fill(self) -> None:
        self.tracker = self.connect("resource-tracker.address", TRACKER).as_user("yarn")
        for node in self.inputs.nodes:
            self.register(node)
            use = {1: self.dice.randrange(node.memory_mb)}
            self.tracker.call("nodeHeartbeat", {1: {1: node.id, 2: 0, 4: {1: 1}, 6: use}})
        # Of each ten applications, two have ended, one holds containers, and the rest wait.
        for number in range(self.size.applications):
            application = self.submit()
            if number % 10 < 2:
                self.kill(application)
            elif number % 10 == 2:
                master = self.master_of(application)
                master.register()
                master.take(self.dice.randint(1, 9), 1024 * self.dice.randint(1, 4))
                master.connection.__exit__()
        self.largest = self.submit(self.inputs.leaves[0])
        self.largest_master = self.master_of(self.largest)
        self.largest_master.register()
        self.largest_master.take(self.size.containers)
        self.job = self.start_job(self.size.tasks)
        wait_for(self._views_are_current, "the views")

    def _views_are_current(self) -> bool:
        """They follow at a pace that falls as the cluster grows."""
        cluster = self.web.get("/api/v1/cluster").json
        totals = self.web.rest("/metrics")["clusterMetrics"]
        return (
            cluster["nodes"]["RUNNING"] == self.size.nodes + 1
            and totals["containersAllocated"] >= self.size.containers
            and cluster["guaranteed"]["memory-mb"] >= totals["allocatedMB"]
        )
