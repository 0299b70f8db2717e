"""The Markdown files' links lead somewhere, and the source paths that they name exist."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
SOURCE_PATH = re.compile(
    r"(?<![\w./-])(?:\.ci|actors|deploy|docs|messages|policies|tests|tools)/[\w./*-]*"
)
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`]+`")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings: a repeated one gets a number."""
    found, seen = set(), Counter[str]()
    for heading in re.findall(r"^#+ (.+)", prose(page), re.MULTILINE):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return found


def relative_links(page: Path) -> list[tuple[Path, str]]:
    """Each link's file, and its anchor or nothing."""
    targets = re.findall(r"\]\(([^)\s]+)\)", CODE_SPAN.sub("", prose(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, _, anchor in parts]


@each_page
def test_every_relative_link_and_anchor_resolves(page: Path) -> None:
    broken = [
        f"{file}#{anchor}"
        for file, anchor in relative_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


@each_page
def test_every_source_path_in_backticks_exists(page: Path) -> None:
    code = CODE_BLOCK.findall(page.read_text()) + CODE_SPAN.findall(prose(page))
    paths = {path.rstrip("./") for text in code for path in SOURCE_PATH.findall(text)}
    assert [path for path in sorted(paths) if not any(ROOT.glob(path))] == []


def test_the_index_lists_every_page() -> None:
    index = ROOT / "docs/README.md"
    listed = {file for file, _ in relative_links(index)}
    assert [page for page in MANUAL if page != index and page.resolve() not in listed] == []
