from collections.abc import Iterator
from pathlib import Path

import pytest
from local_cluster import HEDDLE

from .debian_guest import root_ready_for, run


@pytest.fixture(scope="session")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The .deb of the build that is under test."""
    script = Path(__file__).parents[2] / "deploy/package"
    return Path(run(script, tmp_path_factory.mktemp("deb"), "--build", Path(HEDDLE).parent).strip())


@pytest.fixture
def debian_root(package: Path, tmp_path: Path) -> Iterator[Path]:
    """A Debian 12 folder tree in which the package is ready to be installed."""
    yield root_ready_for(package, tmp_path / "root")
    # pytest would keep these gigabytes for three runs.
    run("rm", "--recursive", "--force", "--one-file-system", tmp_path)
