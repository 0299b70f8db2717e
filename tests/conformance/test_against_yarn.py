"""Heddle and Hadoop's ResourceManager, given the same random configurations."""

from collections import Counter
from copy import deepcopy
from pathlib import Path

import pytest

from . import capacity_faults, fair_cases
from .capacity_cases import capacity_case
from .case import Case
from .comparison import Figure, Outcome, agree
from .differences import RULES, excuse
from .fair_cases import fair_case
from .sides import ask_heddle, ask_yarn
from .workloads import saturated_case

MANUAL = Path(__file__).parents[2] / "docs/reference/yarn-compatibility.md"
COVERED = """percent; weight; absolute; vector; legacy off; maximum; vector maximum; units; labels;
    dominant calculator; omitted type; maximum-applications; global-queue-max-application;
    maximum-am-resource-percent; minimum-user-limit-percent; user-limit-factor; max-parallel-apps;
    minResources; maxChildResources; queueMaxResourcesDefault; schedulingPolicy; maxAMShare;
    mb and vcores; vcores first; fractional amounts; named amounts; one percentage; memory and cpu;
    cpu first; named percentages; one named percentage"""


def generate(capacity: int, fair: int, saturated: int) -> list[Case]:
    return [
        *map(capacity_case, range(capacity)),
        *map(fair_case, range(fair)),
        *map(saturated_case, range(saturated)),
    ]


def every_case() -> list[Case]:
    return generate(capacity=330, fair=200, saturated=30)


def play(cases: list[Case], folder: Path) -> list[Outcome]:
    for case in cases:
        case.write(folder / case.name)
    return [
        Outcome(case, yarns, ask_heddle(case, folder))
        for case, yarns in zip(cases, ask_yarn(cases, folder), strict=True)
    ]


def unexcused(outcome: Outcome) -> list[Figure]:
    return [figure for figure in outcome.disagreements() if not excuse(outcome, figure)]


def summary(outcomes: list[Outcome]) -> str:
    verdicts = Counter((outcome.yarn["ok"], outcome.heddle["ok"]) for outcome in outcomes)
    excused = [Counter(excuse(o, figure) for figure in o.disagreements()) for o in outcomes]
    lines = [
        f"{len(outcomes)} cases, {sum(not rules for rules in excused)} with no disagreement",
        f"both accept {verdicts[True, True]}, both refuse {verdicts[False, False]}, "
        f"only Heddle accepts {verdicts[False, True]}, only YARN {verdicts[True, False]}",
        f"{sum(len(outcome.compared()) for outcome in outcomes)} figures, "
        f"{sum(rules.total() for rules in excused)} differ",
    ]
    for name in [*RULES, None]:
        counts = [rules[name] for rules in excused if name in rules]
        lines.append(f"  {name or 'NOT EXCUSED':36}{len(counts):4} cases {sum(counts):6} figures")
    return "\n".join(lines)


def require_agreement(outcomes: list[Outcome], capsys: pytest.CaptureFixture[str]) -> None:
    with capsys.disabled():
        print(f"\n{summary(outcomes)}")
    failures = [o.describe(figure) for o in outcomes for figure in unexcused(o)[:3]]
    assert not failures, "\n".join(failures)


@pytest.fixture(scope="module")
def sample(tmp_path_factory: pytest.TempPathFactory) -> list[Outcome]:
    return play(generate(capacity=40, fair=25, saturated=4), tmp_path_factory.mktemp("sample"))


def test_a_sample_agrees_with_yarn(sample, capsys):
    require_agreement(sample, capsys)


@pytest.mark.slow
def test_every_case_agrees_with_yarn(tmp_path, capsys):
    outcomes = play(every_case(), tmp_path)
    require_agreement(outcomes, capsys)
    needed = {excuse(o, figure) for o in outcomes for figure in o.disagreements()}
    assert needed == RULES.keys(), "a rule that excuses nothing must go"


def test_no_rule_excuses_a_wrong_figure(sample):
    """Each of Heddle's figures is spoilt in turn, by 3 units and a thousandth, both ways."""
    for outcome in deepcopy(sample):
        for figure, right in list(outcome.heddles.items()):
            if figure.field in ("ok", "queues"):
                continue
            for wrong in (right + 3 + right // 1000, right - 3 - right // 1000):
                outcome.heddles[figure] = wrong
                if not agree(figure, outcome.yarns[figure], wrong):
                    assert not excuse(outcome, figure), outcome.describe(figure)
            outcome.heddles[figure] = right


@pytest.mark.parametrize(
    ("name", "key", "value", "field"),
    [
        ("capacity-3", "root.a.capacity", "lots", "ok"),
        ("capacity-3", "root.a.maximum-capacity", "3", "max"),
        ("capacity-3", "maximum-applications", "123", "max_applications"),
        ("capacity-3", "maximum-am-resource-percent", "0.77", "master_limit"),
        ("fair-5", "root.a", "9", "steady_share"),
        ("saturated-0", "root.d.maximum-capacity", "10", "containers"),
        ("saturated-1", "root.b.a", "9", "user_containers"),
    ],
)
def test_a_setting_that_only_heddle_is_given_is_noticed(sample, tmp_path, name, key, value, field):
    original = next(outcome for outcome in sample if outcome.case.name == name)
    altered = deepcopy(original.case)
    if altered.fair:
        altered.allocations[key]["weight"] = value
    else:
        altered.capacity[key] = value
    altered.write(tmp_path / name)
    outcome = Outcome(original.case, original.yarn, ask_heddle(altered, tmp_path))
    assert field in {figure.field for figure in unexcused(outcome)}


def test_the_cases_cover_every_mode_spelling_and_mistake():
    cases = every_case()
    features = Counter(feature for case in cases for feature in case.features)
    assert [name for name in COVERED.split(";") if features[name.strip()] < 5] == []
    planted = {case.fault for case in cases}
    assert planted >= {plant.__name__ for plant in capacity_faults.FAULTS}
    assert planted >= {name for name, *_ in fair_cases.FAULTS}


def test_every_rule_is_in_the_manual():
    manual = MANUAL.read_text()
    assert [name for name in RULES if f"`{name}`" not in manual] == []
