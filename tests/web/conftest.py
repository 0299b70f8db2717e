import shutil
from collections.abc import Iterator

import pytest
from local_cluster import PATIENCE_S
from playwright.sync_api import Browser, expect, sync_playwright

from .busy_cluster import Busy, make_busy, new_cluster


@pytest.fixture(scope="package")
def busy(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Busy]:
    with new_cluster(tmp_path_factory.mktemp("busy")) as cluster:
        yield make_busy(cluster)


@pytest.fixture(scope="package")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "install Debian's chromium, as tests/run --all does"
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=[
                "--disable-gpu",
                "--disable-quic",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
