"""The check of the layout's rules finds each kind of breach."""

import runpy
from pathlib import Path

faults = runpy.run_path(str(Path(__file__).parents[1] / ".ci/layout.py"))["faults"]


def including(*headers: str) -> str:
    return "".join(f'#include "{header}"\n' for header in headers)


def test_a_tree_in_order_has_no_fault() -> None:
    assert not faults(
        {
            "actors/top.cpp": including("actors/top.h", "actors/middle/part.h"),
            "actors/middle/part.h": including("actors/base.h", "policies/rule.h"),
        }
    )


def test_an_include_against_the_direction() -> None:
    (fault,) = faults({"policies/rule.cpp": including("messages/message.h")})
    assert "against the direction" in fault


def test_a_library_outside_its_folders() -> None:
    (fault,) = faults({"actors/manager/manager.cpp": "#include <caf/all.hpp>\n"})
    assert "actors/runtime/caf/" in fault


def test_a_long_cycle_of_modules() -> None:
    ring = {"a.cpp": "b.h", "b.h": "c.h", "c.cpp": "a.h"}
    (fault,) = faults({f"tools/{file}": including(f"tools/{to}") for file, to in ring.items()})
    assert "tools/b.h includes tools/c.h" in fault


def test_two_folders_that_include_each_other_through_different_modules() -> None:
    (fault,) = faults(
        {
            "actors/x/one.cpp": including("actors/y/two.h"),
            "actors/y/three.cpp": including("actors/x/four.h"),
        }
    )
    assert "actors/ has a cycle" in fault


def test_a_crowded_folder() -> None:
    modules = {f"tools/m{number}.{kind}": "" for number in range(20) for kind in ("h", "cpp")}
    assert not faults(modules)
    assert faults(modules | {"tools/more.h": ""}) == ["tools/ has 21 modules, and the most is 20"]
