"""Two configurations on one trace, the report, and progress."""

import os
import pty
import re
import subprocess
from html.parser import HTMLParser

import pytest
from test_simulate import HEADINGS, NODES, run, simulate

__all__ = ["run", "simulate"]

# The first fills the cluster for 100 s, and the second comes 10 s later.
TRACE = f"{HEADINGS}\n0,big,ana,a,8,100,1024,1\n10,small,bo,b,2,20,1024,1\n"
CAPACITY = "yarn.scheduler.capacity.root."
QUEUES = [
    f"--set={CAPACITY}{setting}"
    for setting in ["queues=a,b", "a.capacity=50", "b.capacity=50", "a.user-limit-factor=2"]
]
CAPPED = f"{CAPACITY}a.maximum-capacity=75"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def command(tmp_path, *more):
    (tmp_path / "trace.csv").write_text(TRACE)
    inputs = ["--conf", tmp_path, "--trace", tmp_path / "trace.csv", *NODES, *QUEUES]
    return [os.environ["HEDDLE"], "simulate", *inputs, *more]


def test_a_comparison_holds_the_two_replays_that_each_would_give_alone(simulate, tmp_path):
    both = simulate(TRACE, *NODES, *QUEUES, "--compare-set", CAPPED)
    capped = both.pop("compared")
    assert both == simulate(TRACE, *NODES, *QUEUES)
    assert capped == simulate(TRACE, *NODES, *QUEUES, "--set", CAPPED)
    waits = [[q["wait_s"]["p99"] for q in each["queues"]] for each in (both, capped)]
    assert waits == [pytest.approx([0, 90], abs=0.1), pytest.approx([100, 0], abs=0.1)]

    key, value = CAPPED.split("=")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "capacity-scheduler.xml").write_text(
        f"<configuration><property><name>{key}</name><value>{value}</value></property>"
        "</configuration>"
    )
    assert simulate(TRACE, *NODES, *QUEUES, "--compare", tmp_path / "other")["compared"] == capped


def test_the_table_of_a_comparison_shows_the_change(tmp_path):
    table = subprocess.check_output(command(tmp_path, "--compare-set", CAPPED), text=True)
    assert re.search(r"Makespan +2m00s +3m20s +\+1m20s", table)
    assert re.search(r"root\.b +A +2 +0 +1m30s.*\n +B +2 +0 +0\.0s", table)


def test_a_refusal_says_which_configuration_it_is_about(run):
    done = run(TRACE, *NODES, *QUEUES, "--compare-set", f"{CAPACITY}b.state=STOPPED")
    assert (done.returncode, done.stdout) == (1, "")
    assert "configuration B: " in done.stderr


def height_at(path, x):
    """Of a stacked band, whose outline goes right along its top and back along its bottom."""
    at, y, levels = None, None, []
    for letter, number in re.findall(r"([MHV ])([\d.]+)", path):
        if letter == "H" and min(at, float(number)) < x < max(at, float(number)):
            levels.append(y)
        at, y = (float(number), y) if letter in "MH" else (at, float(number))
    return levels[1] - levels[0]


def test_the_report_plots_what_each_queue_held_under_each_configuration(simulate, tmp_path):
    simulate(TRACE, *NODES, *QUEUES, "--compare-set", CAPPED, "--report", tmp_path / "r.html")
    page = Page((tmp_path / "r.html").read_text())
    assert [tag for tag, _ in page.tags].count("svg") == 2 * 4
    bands = [each["d"] for tag, each in page.tags if tag == "path" and len(each["class"]) == 2]
    # Memory at 20 s of 200, on an axis of 8 GiB: A's two queues, and then B's.
    gib = [height_at(band, 62 + 476 * 20 / 200) / 180 * 8 for band in bands[:4]]
    assert gib == pytest.approx([8, 0, 6, 2], abs=0.1)


def test_the_report_loads_nothing_and_shows_users_text_as_text(simulate, tmp_path):
    (tmp_path / "fair-scheduler.xml").write_text("<allocations/>")
    name = "<script>alert(1)</script><img/src=x>&amp;'"
    rows = [f"0,a{n},ana,q{n},1,5,1024,1" for n in range(11)] + [f"0,x,ana,{name},4,50,1024,1"]
    simulate("\n".join([HEADINGS, *rows]), *NODES, "--report", tmp_path / "r.html")
    page = Page((tmp_path / "r.html").read_text())
    assert f"root.{name}" in page.text
    assert "5 other queues" in page.text
    assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)


def test_a_report_that_cannot_be_written_is_refused_before_the_replay(run, tmp_path):
    for report, cause in [("absent/r.html", "cannot write"), ("trace.csv", "would overwrite")]:
        done = run(TRACE, *NODES, *QUEUES, "--report", tmp_path / report)
        assert done.stdout == ""
        assert cause in done.stderr


def test_progress_shows_on_a_terminal_only_and_is_erased(tmp_path):
    piped = subprocess.run(command(tmp_path), capture_output=True, text=True, check=True)
    assert "Replay" not in piped.stderr
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stderr:
        assert subprocess.check_output(command(tmp_path), stderr=stderr, text=True) == piped.stdout
        shown = ""
        while not re.search(r"100%.*\r\x1b\[K$", shown):
            shown += terminal.read(65536).decode()
    assert "Replay: 0% (0 of 10 containers)" in shown
    assert "Replay: 100% (10 of 10 containers), 2m00s in" in shown
