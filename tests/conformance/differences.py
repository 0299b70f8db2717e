"""The disagreements that are intended. docs/reference/yarn-compatibility.md gives their reasons.

A rule excuses one figure, after checking that the case is of its kind and that Heddle's value is
the intended one. A figure that no rule excuses fails the test.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from . import formulas
from .case import MEMORY, Case, lineage
from .comparison import ROUNDING, Figure, Outcome

Rule = Callable[[Outcome, Figure], bool]
RULES: dict[str, tuple[set[str], Rule]] = {}
SHARES = ("steady_share", "fair_share")


def rule(*fields: str) -> Callable[[Rule], Rule]:
    def register(check: Rule) -> Rule:
        RULES[check.__name__] = (set(fields), check)
        return check

    return register


def excuse(outcome: Outcome, figure: Figure) -> str | None:
    """The name of the first rule that excuses the figure."""
    if figure not in outcome.yarns or figure not in outcome.heddles:
        return None
    for name, (fields, check) in RULES.items():
        if figure.field in fields and check(outcome, figure):
            return name
    return None


def near(value: int, exact: Fraction | int, margin: Fraction | int = ROUNDING) -> bool:
    return abs(value - exact) <= margin


def float_error(value: Fraction | int, figure: Figure) -> Fraction:
    """A 32-bit float has 24 bits, and each level of the tree rounds twice."""
    return ROUNDING + Fraction(value) * 2 * (1 + len(lineage(figure.queue))) / 2**24


def is_legacy_absolute(case: Case, figure: Figure) -> bool:
    return case.legacy and formulas.is_absolute(case, figure)


def has_intended_capacity(outcome: Outcome, figure: Figure) -> bool:
    if outcome.case.fair or figure.queue == "root":
        return False
    formula = formulas.guarantee if figure.field == "min" else formulas.maximum
    return near(outcome.heddles[figure], formula(outcome.case, outcome.heddles, figure))


# What YARN's refusal says, and what Heddle's warning must.
LENIENCIES = [
    ("cannot also include a maxAMShare", "maxAMShare"),
    ("can't be FIFO", "applies only to leaves"),
    ("ClassNotFoundException: fair", "has no effect on a parent"),
    ("RM uses DefaultResourceCalculator", "resource-calculator"),
]


@rule("ok")
def loads_with_a_warning(outcome: Outcome, figure: Figure) -> bool:
    return outcome.heddle["ok"] and any(
        refusal in outcome.yarn["error"] and warning in " ".join(outcome.heddle["warnings"])
        for refusal, warning in LENIENCIES
    )


@rule("ok")
def unknown_unit_refused(outcome: Outcome, figure: Figure) -> bool:
    return outcome.case.fault == "unit_of_bytes" and "4Gi" in outcome.heddle["error"]


@rule("ok")
def minus_1_is_no_maximum(outcome: Outcome, figure: Figure) -> bool:
    return outcome.heddle["ok"] and "of -1.0 for node-label" in outcome.yarn["error"]


@rule("ok")
def mixed_modes_refused(outcome: Outcome, figure: Figure) -> bool:
    case = outcome.case
    last = "root." + case.capacity.get("root.queues", "").rpartition(",")[2]
    return is_legacy_absolute(case, Figure("min", last)) and (
        "siblings share one mode" in outcome.heddle["error"]
    )


@rule("queues")
def queue_kept_with_a_warning(outcome: Outcome, figure: Figure) -> bool:
    queues = outcome.case.allocations
    lost = set(outcome.heddles[figure]) - set(outcome.yarns[figure])
    return (
        outcome.case.fault in ("drf_leaf", "fifo_parent")
        and outcome.heddles[figure] == sorted(queues.keys() - {""})
        and "<schedulingPolicy>" in " ".join(outcome.heddle["warnings"])
        and all(
            any("schedulingPolicy" in queues[above] for above in [*lineage(path), "root"])
            for path in lost
        )
    )


@rule("master_limit", "user_master_limit")
def exact_master_limit(outcome: Outcome, figure: Figure) -> bool:
    """The product is so near a step that YARN's error carries it across."""
    case = outcome.case
    if case.fair:
        return False
    low, exact, high = (formulas.master_limit(case, outcome.yarns, figure, b) for b in (-1, 0, 1))
    return outcome.yarns[figure] in {low, high} - {exact} and (
        outcome.heddles[figure] == formulas.master_limit(case, outcome.heddles, figure)
    )


@rule("max_applications")
def share_of_its_own_partition(outcome: Outcome, figure: Figure) -> bool:
    case = outcome.case
    if not (case.legacy and case.dominant and len(case.labels) > 1):
        return False

    def dominant_share(path: str, label: str) -> Fraction:
        least = formulas.vector_of(case, outcome.yarns, Figure("min", path, label))
        return formulas.dominant_shares(case, least)[0]

    share = max(dominant_share(figure.queue, x) / dominant_share("root", x) for x in case.labels)
    return (
        formulas.is_absolute(case, figure)
        and near(outcome.yarns[figure], formulas.application_base(case) * share)
        and near(
            outcome.heddles[figure], formulas.applications(case, outcome.heddles, figure.queue)
        )
    )


@rule("master_limit")
def masters_within_ancestors_maximums(outcome: Outcome, figure: Figure) -> bool:
    case, fair_share = outcome.case, figure.named("fair_share")
    if not case.fair or outcome.yarns[fair_share] or outcome.heddles[fair_share]:
        return False
    own = formulas.own_bound(outcome, figure.named("max"))
    share = formulas.fair_master_share(case, figure.queue)
    return near(outcome.yarns[figure], math.ceil(own * share)) and (
        outcome.heddles[figure] == math.ceil(outcome.heddles[figure.named("max")] * share)
    )


@rule("min")
def guarantee_within_maximum(outcome: Outcome, figure: Figure) -> bool:
    maximum = outcome.heddles[figure.named("max")]
    return outcome.heddles[figure] == maximum < outcome.yarns[figure]


@rule("min")
def each_type_scaled_alone(outcome: Outcome, figure: Figure) -> bool:
    if not is_legacy_absolute(outcome.case, figure):
        return False
    amounts = {
        path: own[figure.kind][1]
        for path in formulas.siblings(outcome.yarns, figure)
        if (own := formulas.portions(outcome.case, path, figure.label, "capacity"))
    }
    unscaled = amounts[figure.queue]
    scaled = unscaled * outcome.yarns[figure.of_parent()] / (sum(amounts.values()) or 1)
    yarns = outcome.yarns[figure]
    return has_intended_capacity(outcome, figure) and (
        yarns == unscaled or near(yarns, scaled, float_error(scaled, figure))
    )


@rule("max")
def each_type_capped_alone(outcome: Outcome, figure: Figure) -> bool:
    case = outcome.case
    configured = [
        formulas.portions(case, path, figure.label, "maximum-capacity").get(figure.kind)
        for path in lineage(figure.queue)
    ]
    yarns = outcome.yarns[figure]
    return (
        is_legacy_absolute(case, figure)
        and any(portion and portion[0] == "" for portion in configured)
        and (("", yarns) in configured or yarns == case.size(figure.label)[figure.kind])
        and has_intended_capacity(outcome, figure)
    )


@rule("max")
def maximum_within_the_parents(outcome: Outcome, figure: Figure) -> bool:
    own = formulas.portions(outcome.case, figure.queue, figure.label, "maximum-capacity")
    unit, percent = own.get(figure.kind, ("", 0))
    if unit != "%" or percent <= 100:
        return False
    beyond = outcome.yarns[figure.of_parent()] * percent / 100
    return near(outcome.yarns[figure], beyond, float_error(beyond, figure)) and (
        outcome.heddles[figure] == outcome.heddles[figure.of_parent()]
    )


@rule("max", "max_applications")
def capacity_of_no_memory(outcome: Outcome, figure: Figure) -> bool:
    case = outcome.case
    own = formulas.portions(case, figure.queue, figure.label, "capacity")
    if case.legacy or own.get(MEMORY) != ("", 0):
        return False
    if figure.field == "max":
        return outcome.yarns[figure] == 0 and has_intended_capacity(outcome, figure)
    return (outcome.yarns[figure], outcome.heddles[figure]) == (formulas.application_base(case), 0)


def has_intended_share(outcome: Outcome, figure: Figure) -> bool:
    return figure.queue != "root" and near(
        outcome.heddles[figure], formulas.fair_share(outcome, outcome.heddles, figure)
    )


@rule(*SHARES)
def shares_fit_the_total(outcome: Outcome, figure: Figure) -> bool:
    yarns, least = outcome.yarns, figure.named("min")
    claimants = formulas.claimants(outcome.case, yarns, figure)
    return (
        has_intended_share(outcome, figure)
        and sum(yarns[least.of(path)] for path in claimants) > yarns[figure.of_parent()]
        and yarns[figure] == yarns[least]
    )


@rule(*SHARES)
def shares_rounded_down(outcome: Outcome, figure: Figure) -> bool:
    """YARN raises the ratio until the truncated shares fill the total, so one queue can get the
    fraction that each of its siblings lost."""
    if not has_intended_share(outcome, figure):
        return False
    gain = outcome.yarns[figure] - formulas.fair_share(outcome, outcome.yarns, figure)
    return 0 < gain < len(formulas.claimants(outcome.case, outcome.yarns, figure))


def both_follow(outcome: Outcome, figure: Figure, formula: Callable[..., Fraction | int]) -> bool:
    """One formula gives each side's value from that side's earlier figures, which differ.
    Those are compared in their own right."""
    yarns, heddles = formula(outcome.yarns), formula(outcome.heddles)
    return (
        yarns != heddles
        and near(outcome.yarns[figure], yarns, float_error(yarns, figure))
        and near(outcome.heddles[figure], heddles)
    )


@rule(
    "min",
    "max",
    "master_limit",
    "user_master_limit",
    "max_applications",
    "max_applications_per_user",
    *SHARES,
)
def follows_from_another(outcome: Outcome, figure: Figure) -> bool:
    if figure.queue == "root":
        return False
    case, path = outcome.case, figure.queue

    def formula(side: dict[Figure, int]) -> Fraction | int:
        match figure.field, case.fair:
            case "min", False:
                return formulas.guarantee(case, side, figure)
            case "max", False:
                return formulas.maximum(case, side, figure)
            case (("master_limit" | "user_master_limit"), False):
                return formulas.master_limit(case, side, figure)
            case "max_applications", False:
                return formulas.applications(case, side, path)
            case "max_applications_per_user", False:
                return side[figure.named("max_applications")] * formulas.user_part(case, path)
            case "master_limit", True:
                base = side[figure.named("fair_share")] or side[figure.named("max")]
                return math.ceil(base * formulas.fair_master_share(case, path))
            case (("steady_share" | "fair_share"), True):
                return formulas.fair_share(outcome, side, figure)
        return 0

    return both_follow(outcome, figure, formula)
