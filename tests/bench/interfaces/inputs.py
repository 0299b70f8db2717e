"""A site of a given size, drawn from a seed: its users, labels, queues, nodes and files."""

import random
import string
from dataclasses import astuple, dataclass

from hadoop_files import properties

ADMINISTRATOR = "yarn"
# The one real agent has this label, and only this queue may use it.
AGENT_LABEL, AGENT_QUEUE = "agents", "root.agents"
# Each user's own queue is created under this one.
USERS_QUEUE = "root.users"
_CALCULATOR = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"


@dataclass(frozen=True)
class Size:
    nodes: int
    leaves: int
    applications: int
    containers: int  # Of the largest application.
    users: int
    labels: int
    disks: int  # The agent's.
    tasks: int  # Real processes on the agent, in one job or call.

    def times(self, factor: int) -> "Size":
        return Size(*(factor * each for each in astuple(self)))


USUAL = Size(
    nodes=500, leaves=50, applications=500, containers=500, users=50, labels=3, disks=6, tasks=3
)


@dataclass(frozen=True)
class StockNode:
    host: str
    rack: str
    label: str
    memory_mb: int
    vcores: int

    @property
    def id(self) -> dict:
        return {1: self.host, 2: 8041}


class Inputs:
    def __init__(self, size: Size, seed: int) -> None:
        self.size = size
        self.dice = random.Random(seed)
        self.users = self.names(size.users)
        self.labels = self.names(size.labels)
        self.nodes = [self.stock_node(number) for number in range(size.nodes)]
        # One parent has a fifth of the leaves, so that the tree grows in width as well.
        wide, *narrow = parents = [f"root.{name}" for name in self.names(1 + size.leaves // 10)]
        self.children: dict[str, list[str]] = {parent: [] for parent in parents}
        for number, name in enumerate(self.names(size.leaves)):
            parent = narrow[number % len(narrow)] if narrow and number % 5 else wide
            self.children[parent].append(name)
        self.children = {parent: names for parent, names in self.children.items() if names}
        self.leaves = [f"{p}.{name}" for p, names in self.children.items() for name in names]

    def names(self, count: int) -> list[str]:
        def word() -> str:
            return "".join(self.dice.choices(string.ascii_lowercase, k=self.dice.randint(4, 9)))

        return [f"{word()}{number}" for number in range(count)]

    def stock_node(self, number: int) -> StockNode:
        """Nothing listens there, and nothing calls it, as no master is launched."""
        gigabytes = self.dice.choice([64, 128, 256, 512])
        return StockNode(
            host=f"127.1.{100 + number // 100}.{100 + number % 100}",
            rack=f"/rack{number // 20}",
            label=self.dice.choice(self.labels) if number % 4 == 3 else "",
            memory_mb=1024 * gigabytes,
            vcores=gigabytes // 4,
        )

    def capacity_scheduler(self) -> str:
        """Each call draws other weights and access lists."""
        tops = [*self.children, AGENT_QUEUE, USERS_QUEUE]
        values: dict[str, object] = {
            "resource-calculator": _CALCULATOR,
            "maximum-applications": 1000 * self.size.applications,
            "maximum-am-resource-percent": 1,
            "user-limit-factor": -1,
            "minimum-user-limit-percent": 25,
            "root.queues": ",".join(path.removeprefix("root.") for path in tops),
            "root.acl_administer_queue": " ",
            f"{USERS_QUEUE}.auto-queue-creation-v2.enabled": "true",
            f"{AGENT_QUEUE}.default-node-label-expression": AGENT_LABEL,
        }
        for label in [*self.labels, AGENT_LABEL]:
            values[f"root.accessible-node-labels.{label}.capacity"] = 100
        for user in self.users[::10]:
            values[f"root.user-settings.{user}.weight"] = self.dice.choice([0.5, 1.5, 2])
        labels_of = {AGENT_QUEUE: [AGENT_LABEL], USERS_QUEUE: []}
        for number, (parent, names) in enumerate(self.children.items()):
            values[f"{parent}.queues"] = ",".join(names)
            labels = sorted({self.labels[(number + step) % len(self.labels)] for step in (0, 1)})
            labels_of |= dict.fromkeys([parent, *(f"{parent}.{name}" for name in names)], labels)
        for path, labels in labels_of.items():
            values[f"{path}.accessible-node-labels"] = ",".join(labels) or " "
            values[f"{path}.acl_administer_queue"] = ",".join(self.dice.choices(self.users, k=2))
            for part in ["", *(f"accessible-node-labels.{label}." for label in labels)]:
                values[f"{path}.{part}capacity"] = f"{self.dice.randint(1, 9)}w"
        for leaf in self.leaves:
            values[f"{leaf}.ordering-policy"] = self.dice.choice(["fifo", "fair"])
        return properties({f"yarn.scheduler.capacity.{key}": each for key, each in values.items()})

    def fair_scheduler(self) -> str:
        def queue(name: str, inside: str = "") -> str:
            weight = self.dice.randint(1, 9)
            return f'<queue name="{name}"><weight>{weight}</weight>{inside}</queue>\n'

        queues = "".join(
            queue(parent.removeprefix("root."), "".join(map(queue, names)))
            for parent, names in self.children.items()
        )
        users = "".join(
            f'<user name="{user}"><maxRunningApps>50</maxRunningApps></user>' for user in self.users
        )
        return f"<allocations>{queues}{users}</allocations>"

    def core_site(self) -> str:
        groups = self.names(1 + self.size.users // 10)
        members = "".join(f"{user}={self.dice.choice(groups)};" for user in self.users)
        return properties({"hadoop.user.group.static.mapping.overrides": members})

    def topology(self) -> str:
        return "".join(f"{node.host} {node.rack}\n" for node in self.nodes)

    def trace(self) -> str:
        rows = ["submit_s,app,user,queue,count,duration_s,memory-mb,vcores"]
        for name in self.names(self.size.applications):
            user, leaf = self.dice.choice(self.users), self.dice.choice(self.leaves)
            rows.append(
                f"{self.dice.uniform(0, 60):.3f},{name},{user},{leaf},{self.dice.randint(1, 3)},"
                f"{self.dice.uniform(5, 60):.3f},{1024 * self.dice.randint(1, 8)},1"
            )
        return "\n".join(rows) + "\n"
