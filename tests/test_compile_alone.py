"""The check that files compile alone finds the includes that a unity build would hide."""

import runpy
from pathlib import Path


def test_a_missing_include_is_found_although_other_files_share_that_library(tmp_path, monkeypatch):
    sound = {f"sound{n}.cpp": "#include <vector>\nstd::vector<int> all;\n" for n in range(5)}
    broken = {
        "library.cpp": "std::vector<int> none;\n",
        "own.cpp": "Part part;\n",
        "header.h": "std::vector<int> list();\n",
        "first.h": "std::vector<int> f();\n",
    }
    files = (
        sound
        | broken
        | {"first.cpp": '#include <vector>\n#include "first.h"\n', "part.h": "struct Part {};\n"}
    )
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    script = Path(__file__).parents[1] / ".ci/compile_alone.py"
    monkeypatch.chdir(tmp_path)

    found = runpy.run_path(str(script))["faults"](list(files), [])

    assert {fault.partition(":")[0] for fault in found} == set(broken)
