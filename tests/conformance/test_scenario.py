"""One scripted scenario gives the same states, error classes and REST fields as on YARN."""

import re

import pytest

from .scenario import Record, play
from .web import fields

pytestmark = pytest.mark.slow

# By note: what YARN gives, and what Heddle is meant to.
# docs/reference/yarn-compatibility.md says why.
DIFFERENCES = {
    "granted within the asking call": ("0", "1"),
    "an opportunistic ask on an idle cluster": ("OPPORTUNISTIC", "GUARANTEED"),
    "a malformed deadline": ("DateTimeParseException", "YarnException"),
}

# Fields that docs/reference/rest-api.md lists as left out, and as added.
LEFT_OUT = [
    r"\.clusterInfo\.\w+BuiltOn:",
    r"\.clusterMetrics\.(containersReserved|containerAssignedPerSecond|rmEventQueueSize):",
    r"\.schedulerInfo.*\.(reservedContainers|health|userAmLimit|userAMResourceLimit)\b",
    r"\.user\[\]\.(AMResourceUsed|isActive|resources|userResourceLimit)\b",
    r"\.resourceUtilization\.(node\w+|aggregatedContainersVirtualMemoryMB):",
    r"\.app(\[\])?\.(reservedMB|reservedVCores|resourceInfo|amNodeLabelExpression)\b",
    r"\.app(\[\])?\.(amContainerLogs|amHostHttpAddress):",  # They need the master's node.
    r"\.appAttempt\[\]\.(blacklistedNodes|nodesBlacklistedBySystem|exportPorts):",
]
ADDED = [
    r"\.node(\[\])?\.((guaranteed|opportunistic)ResourceUsed|num\w+Containers)\b",
    r"\.schedulerInfo\.(?!queues\.)",  # The root has the fields of any other parent.
    r"\.appNodeLabelExpression:str",  # Empty, where YARN leaves an unset one out.
]


@pytest.fixture(scope="module")
def on_yarn(tmp_path_factory, start_site, start_clients) -> Record:
    return play("yarn", "yarn", tmp_path_factory.mktemp("yarn"), start_site, start_clients)


@pytest.fixture(scope="module")
def on_heddle(tmp_path_factory, start_site, start_clients) -> Record:
    return play("heddle", "heddle", tmp_path_factory.mktemp("heddle"), start_site, start_clients)


def test_states_and_error_classes_are_yarns_but_for_the_known_differences(on_yarn, on_heddle):
    assert list(on_heddle.notes) == list(on_yarn.notes)
    pairs = {name: (seen, on_heddle.notes[name]) for name, seen in on_yarn.notes.items()}
    assert {name: pair for name, pair in pairs.items() if pair[0] != pair[1]} == DIFFERENCES
    print(f"{len(pairs)} notes, of which {len(DIFFERENCES)} differ")


def test_wrong_tokens_and_strangers_are_refused(on_heddle):
    tries = {
        name: error
        for name, error in on_heddle.notes.items()
        if name.startswith("token: ") or name.endswith(" a stranger")
    }
    assert len(tries) == 17
    refusals = {"AccessControlException", "SaslException", "SecretManager$InvalidToken"}
    assert set(tries.values()) <= refusals | {"YarnException"}
    assert on_heddle.notes["a container after those tries"] == "RUNNING"
    assert on_heddle.notes["after a stranger's attempts"].startswith("[RUNNING,")


def test_rest_answers_have_yarns_field_names_and_types(on_yarn, on_heddle):
    yarn, heddle = (set(fields(record.rest)) for record in (on_yarn, on_heddle))
    for only, known in [(yarn - heddle, LEFT_OUT), (heddle - yarn, ADDED)]:
        assert sorted(each for each in only if not re.search("|".join(known), each)) == []
    print(f"{len(yarn & heddle)} of YARN's {len(yarn)} fields are there")
