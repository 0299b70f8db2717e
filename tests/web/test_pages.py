"""The pages in Chromium. Every test also fails on any console message or foreign request."""

import re
from collections.abc import Iterator

import pytest
from playwright.sync_api import expect

from .busy_cluster import HOSTILE_NAME, NAP, OWNER, make_busy, new_cluster
from .viewer import Viewer, viewing

pytestmark = pytest.mark.slow

# Whether a canvas has a pixel of one of the theme's colours.
HAS_COLOUR = """([selector, name]) => {
  const canvas = document.querySelector(selector);
  if (!canvas?.width || !canvas.height) return false;
  const hex = getComputedStyle(canvas).getPropertyValue(name).trim();
  const [r, g, b] = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  // From a copy, as Chromium warns of a canvas that is read twice.
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  return data.some((red, at) => at % 4 == 0 && red == r && data[at + 1] == g && data[at + 2] == b);
}"""
BACKGROUNDS = {"light": "rgb(245, 246, 248)", "dark": "rgb(16, 19, 25)"}


@pytest.fixture
def viewer(browser, busy) -> Iterator[Viewer]:
    with viewing(browser, busy.web.url) as one:
        yield one


def wait_for_colour(viewer: Viewer, canvas: str, name: str) -> None:
    viewer.page.wait_for_function(HAS_COLOUR, arg=[canvas, f"--{name}"], polling=500)


@pytest.mark.parametrize("theme", BACKGROUNDS)
def test_the_keyboard_reaches_each_page_and_each_shows_what_is_happening(browser, busy, theme):
    with viewing(browser, busy.web.url, theme) as viewer:
        page = viewer.open("/?seconds=900")
        expect(page.locator("html")).to_have_css("background-color", BACKGROUNDS[theme])
        expect(page.get_by_role("link", name="Memory")).to_contain_text("100% of 8 GiB")
        wait_for_colour(viewer, "[aria-label=Use] canvas", "guaranteed-wash")
        wait_for_colour(viewer, "[aria-label=Backlog] canvas", "pending-wash")
        wait_for_colour(viewer, "[aria-label=Over-allocation] canvas", "opportunistic-wash")
        wait_for_colour(viewer, "[aria-label=Preemption] canvas", "preempted")
        expect(page.get_by_role("region", name="Preemption")).to_contain_text("Preempted 3")
        viewer.tab_to(page.get_by_role("img", name="Use over time"))
        page.keyboard.press("Home")
        expect(page.get_by_role("region", name="Use").locator("time")).to_be_visible()

        viewer.press("link", "Queues")
        expect(viewer.rows("Queues").filter(has_text="team")).to_contain_text(re.compile("03$"))
        viewer.press("link", "hog")
        expect(viewer.rows("Preemption")).to_contain_text("LostQueue guarantee33 GiB, 3 vcores")
        expect(viewer.rows("Users")).to_contain_text([OWNER, "ana"])
        viewer.press("button", "Queues under root.team")
        expect(page.get_by_role("link", name="late")).to_have_count(0)

        viewer.press("link", "Nodes")
        wait_for_colour(viewer, ".heat canvas", "heat-5")
        viewer.tab_to(page.get_by_role("application"))
        page.keyboard.press("ArrowRight")
        second = busy.cluster.nodes()[1]["node"]
        expect(page.get_by_role("status")).to_have_text(f"{second} · Running · 100% guaranteed")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(f"{second}.*4 guaranteed"))
        page.keyboard.press("Escape")
        expect(page.get_by_role("application")).to_be_focused()

        viewer.press("link", "Events")
        viewer.press("button", "Preemptions")
        expect(viewer.rows("Events")).to_have_count(3)
        viewer.press("link", busy.late)
        expect(page.get_by_role("heading", level=1)).to_have_text("late")

        viewer.press("link", "Applications")
        expect(viewer.rows("Applications").first).to_be_visible()
        page.keyboard.type("/stuck")
        expect(viewer.rows("Applications")).to_have_count(1)
        viewer.press("link", busy.stuck.removeprefix("application_"))
        expect(page.get_by_role("region", name="Why it waits")).to_contain_text("Queue maximum")
        expect(viewer.rows("Resources").first).not_to_contain_text("Unknown")


def test_an_applications_page_has_its_victims_and_attempts(viewer, busy):
    viewer.open(f"/cluster/app/{busy.hog}")
    expect(viewer.rows("Preempted")).to_contain_text("In total3 GiB, 3 vcores03")
    expect(viewer.rows("Victims")).to_contain_text([f"Queue guarantee{busy.late}"] * 3)
    viewer.press("button", "Live")
    expect(viewer.rows("Containers")).to_have_count(4)

    viewer.open(f"/proxy/{busy.mastered}/")
    expect(viewer.rows("Preempted")).to_contain_text(["In total", "This attempt (1)"])
    expect(viewer.rows("Attempts")).to_contain_text("1Launched")


def test_an_application_named_as_a_script_shows_as_text(viewer, busy):
    page = viewer.open("/applications")
    expect(page.get_by_text(HOSTILE_NAME, exact=True)).to_be_visible()
    viewer.open(f"/applications/{busy.guest}")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE_NAME)
    expect(viewer.rows("Containers")).to_contain_text(["Opportunistic"] * 2)
    viewer.press("button", "Kill…")
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE_NAME)
    expect(page).to_have_title(f"{busy.guest} · Heddle")
    expect(page.locator("body script, body img")).to_have_count(0)


def test_filters_and_sorting_are_in_the_address_and_follow_the_back_button(viewer, busy):
    page = viewer.open("/applications")
    page.get_by_role("button", name="Running").click()
    page.get_by_role("link", name="root.hog").first.click()
    page.get_by_role("button", name="Holds").click()
    expect(page).to_have_url(re.compile(r"\?state=RUNNING&queue=root.hog&sort=-held$"))
    page.reload()
    expect(viewer.rows("Applications")).to_contain_text(["hog", HOSTILE_NAME])
    page.go_back()
    expect(viewer.rows("Applications")).to_contain_text([HOSTILE_NAME, "hog"])
    page.get_by_role("searchbox").fill("nothing of the kind")
    expect(page.get_by_text("No application matches.")).to_be_visible()


def test_the_chosen_theme_repaints_the_plots_and_lasts(viewer):
    page = viewer.open("/?seconds=900")
    wait_for_colour(viewer, "[aria-label=Use] canvas", "guaranteed-wash")
    viewer.press("button", "Switch to the dark theme")
    expect(page.locator("html")).to_have_css("background-color", BACKGROUNDS["dark"])
    wait_for_colour(viewer, "[aria-label=Use] canvas", "guaranteed-wash")
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", BACKGROUNDS["dark"])


def test_a_log_grows_live_once_the_viewer_may_read_it(viewer, busy, tmp_path):
    page = viewer.open("/applications?user.name=eve")
    expect(viewer.rows("Applications").first).to_be_visible()
    assert "user.name" not in page.url + page.content()
    app = busy.talker(tmp_path / "feed")
    viewer.press("link", app.removeprefix("application_"))
    expect(page.get_by_role("alert").first).to_contain_text("eve may not view")
    viewer.press("button", "Acting as eve")
    expect(page.get_by_role("textbox")).to_be_focused()
    page.keyboard.type(OWNER + "\n")
    viewer.press("link", "Log")
    log = page.get_by_label("Log text")
    expect(log).to_have_text("Nothing has been written here yet.")
    with (tmp_path / "feed").open("ab", buffering=0) as feed:
        feed.write(b"<b>caf\xc3")
        expect(log).to_have_text("<b>caf")
        feed.write(b"\xa9\x1b[31m</b>\n")
        expect(log).to_have_text("<b>café</b>")
        feed.write(b"a line that is one of very many\n" * 100_000 + b"the last\n")
        expect(log).to_contain_text(re.compile(r"^Only the end.*the last\s*$", re.S))
    viewer.press("button", "Errors")
    expect(log).to_have_text("oops")
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile(f"{app}$"))
    busy.cluster.heddle("kill", app)
    viewer.forgive("status of 403")


def test_a_kill_asks_first_and_goes_by_the_acls(viewer, busy):
    app = busy.cluster.submit("--queue", "small", "--resources", "memory=2g", "--", *NAP)
    page = viewer.open(f"/applications/{app}?user.name=eve")
    viewer.press("button", "Kill…")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    viewer.press("button", "Kill it")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("eve may not kill")
    viewer.forgive("status of 403")

    viewer.open(f"/applications/{app}?user.name={OWNER}")
    viewer.press("button", "Kill…")
    viewer.press("button", "Kill it")
    expect(page.get_by_text(f"Killed by {OWNER}.")).to_be_visible()
    assert busy.cluster.status(app)["state"] == "KILLED"


def test_an_unknown_application_and_a_bad_link_are_explained(viewer):
    page = viewer.open("/applications/application_1_0001")
    expect(page.get_by_role("alert")).to_contain_text("application_1_0001")
    viewer.open("/nodes?sort=colour&offset=900")
    expect(page.get_by_role("alert").first).to_contain_text("give one of node, state")
    viewer.open("/nodes?offset=900")
    expect(viewer.rows("Nodes")).to_have_count(2)
    viewer.forgive("status of 404", "status of 400")


def test_a_page_outlasts_a_crash_of_the_manager_and_so_do_the_victims(browser, tmp_path):
    cluster = new_cluster(tmp_path)
    try:
        cluster.wait_until_up()
        with viewing(browser, cluster.description()["web"]) as viewer:
            page = viewer.open("/applications")
            expect(page.get_by_text("No applications yet.")).to_be_visible()
            busy = make_busy(cluster)
            viewer.open(f"/applications/{busy.hog}")
            expect(viewer.rows("Victims")).to_have_count(3)
            page.context.set_offline(True)
            expect(page.get_by_role("alert")).to_contain_text("These figures are from")
            cluster.crash_manager()
            page.context.set_offline(False)
            expect(page.get_by_role("alert")).to_have_count(0)
            page.reload()
            expect(viewer.rows("Victims")).to_contain_text([f"Queue guarantee{busy.late}"] * 3)
            viewer.open("/queues?queue=root.team.late")
            expect(viewer.rows("Preemption")).to_contain_text("GainedQueue guarantee3")
            viewer.forgive("ERR_INTERNET_DISCONNECTED")
    finally:
        cluster.stop()
