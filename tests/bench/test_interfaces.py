"""The benchmark of the interfaces still runs, and leaves none out. No time is judged here."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from local_cluster import HEDDLE, Commands

from .interfaces import Growth, table, time_everything
from .interfaces.inputs import Inputs, Size

ACTORS = Path(__file__).parents[2] / "actors"
TINY = Size(nodes=12, leaves=4, applications=10, containers=5, users=4, labels=2, disks=2, tasks=1)


@pytest.fixture(scope="module")
def cases(tmp_path_factory: pytest.TempPathFactory) -> list[str]:
    folder = tmp_path_factory.mktemp("interfaces")
    return list(time_everything(Path(HEDDLE).parent, folder, Inputs(TINY, seed=1), repeats=1))


def sources_in(*folders: str) -> str:
    return "".join(file.read_text() for each in folders for file in (ACTORS / each).glob("*.cpp"))


def commands_under(heddle: Commands, *words: str) -> Iterator[str]:
    listed = heddle.heddle(*words, "--help").stdout.partition("Subcommands:")[2]
    names = re.findall(r"^  (\w+)", listed, re.MULTILINE)
    if not names:
        yield " ".join(["heddle", *words])
    for name in names:
        yield from commands_under(heddle, *words, name)


def missing(names: list[str], cases: list[str]) -> list[str]:
    """A case may go on with options, a query or a note."""
    return sorted(set(names) - {re.split(r" --| \(|\?", case)[0] for case in cases})


def test_every_command_is_timed(cases, tmp_path):
    commands = list(commands_under(Commands(tmp_path)))
    assert "heddle store save" in commands
    assert missing(commands, cases) == []


def test_every_hadoop_method_is_timed(cases):
    sources = sources_in("gateway/yarn_rpc", "agent/services")
    served = re.sub(r"absent_methods\(\s*\{[^}]*", "", sources)
    methods = re.findall(r'[{[]"(allocate|[a-z]+[A-Z]\w+)"[,\]]', served)
    assert {"allocate", "nodeHeartbeat", "refreshQueues", "startContainers"} <= set(methods)
    assert missing(methods, cases) == []


def test_every_route_is_timed(cases):
    sources = sources_in("gateway/api", "gateway/yarn_rest")
    routes = [" ".join(each) for each in re.findall(r'router\.add\("(\w+)", "([^"]+)",', sources)]
    assert len(routes) == sources.count("router.add(") > 0, "spell out each route's path"
    assert missing(routes, cases) == []


def test_the_table_puts_the_most_time_beyond_the_work_first():
    def case(usual_ms: float, large_ms: float, large_bytes: int, input_grows=False) -> dict:
        sizes = {"usual": (usual_ms, 100), "large": (large_ms, large_bytes)}
        return {
            name: [{"cpu_ms": ms, "answer_bytes": size, "input_grows": input_grows}]
            for name, (ms, size) in sizes.items()
        }

    figures = {
        "long list": case(10, 100, 1000),
        "search": case(2, 21, 100, input_grows=True),
        "fixed answer": case(1, 9, 100),
        "quadratic": case(1, 90, 1000),
    }
    assert [Growth.of(*each).excess_ms for each in figures.items()] == [0, 1, 8, 80]
    assert re.findall("`(.+)`", table(figures)) == [
        *("long list", "quadratic", "search", "fixed answer"),
        *("quadratic", "fixed answer", "search", "long list"),
    ]
