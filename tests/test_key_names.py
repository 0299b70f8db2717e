"""The check that keys are spelt only in their declarations finds each kind of breach."""

import runpy
from pathlib import Path

import pytest

faults = runpy.run_path(str(Path(__file__).parents[1] / ".ci/key_names.py"))["faults"]

DECLARED = """
inline constexpr FlagKey kAcls{.name = "yarn.acl.enable"};
inline constexpr DecimalKey kFactor{
    .name = "user-limit-factor"};
inline constexpr TextKey kState{.name = "state"};
inline constexpr DecimalKey kShare{.name = "maxAMShare"};
"""


def faults_in(code: str) -> list[str]:
    return list(faults({"policies/config/keys/some_keys.h": DECLARED, "tools/a.cpp": code}))


@pytest.mark.parametrize(
    "code",
    [
        'site.text("yarn.acl.enable");',
        'site.text("heddle.not.declared");',
        'refuse("set yarn.acl.enable to true");',
        'refuse("set ya"\n  "rn.acl.enable");',
        'format("yarn.scheduler.capacity.{}.state", path);',
        'prefix + "user-limit-factor";',
        'explain("<maxAMShare> of root");',
        """if (c == '"') refuse(1'000, "yarn.acl.enable");""",
    ],
)
def test_a_key_in_a_literal_is_found(code: str) -> None:
    (fault,) = faults_in(f"int a;\n{code}")
    assert fault.startswith("tools/a.cpp:2 ")


@pytest.mark.parametrize(
    "code",
    [
        '// See "yarn.acl.enable".',
        'print("yarn.io/gpu, org.apache.hadoop.yarn.api and yarn-site.xml");',
        'json.text("state", "maxAMShare");',
    ],
)
def test_other_text_passes(code: str) -> None:
    assert not faults_in(code)
