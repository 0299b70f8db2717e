"""Builds the first release from the history, in the way that the build under test was made."""

import os
import re
import subprocess
from pathlib import Path

from next_release import BUILD, CHECKOUT

COMMIT = "968e248"
# Always the same folder, so that it is built once.
FOLDER = BUILD / f"release-{COMMIT}"


def build() -> Path:
    """The path of its `heddle`. $HEDDLE_FIRST_RELEASE names one that is built already."""
    if built := os.environ.get("HEDDLE_FIRST_RELEASE"):
        return Path(built)
    if not (FOLDER / "build").exists():
        archive = subprocess.run(
            ["git", "archive", COMMIT], cwd=CHECKOUT, capture_output=True, check=False
        )
        assert archive.returncode == 0, f"this clone lacks {COMMIT}; run git fetch --unshallow"
        FOLDER.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", FOLDER], input=archive.stdout, check=True)
    cache = (BUILD / "CMakeCache.txt").read_text()
    settings = re.findall(
        r"^CMAKE_(?:BUILD_TYPE|CXX_FLAGS|EXE_LINKER_FLAGS)\w*:.*", cache, re.MULTILINE
    )
    for command in (
        ["cmake", "-B", "build", "-G", "Ninja", *(f"-D{each}" for each in settings)],
        ["ninja", "-C", "build", "-j2", "heddle"],
    ):
        subprocess.run(
            command, cwd=FOLDER, env=os.environ | {"CCACHE_BASEDIR": str(FOLDER)}, check=True
        )
    return FOLDER / "build/heddle"
