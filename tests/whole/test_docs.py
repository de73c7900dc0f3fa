"""The manual says what the product does."""

import re

import pytest

from docs import write_reference
from harness import REPO, execute
from transcripts import play

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]


def test_the_reference_is_up_to_date():
    assert write_reference.PAGE.read_text() == write_reference.page(), "Run `make docs`."


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", ["docs/tutorial.md", "README.md"])
def test_a_transcript_is_what_really_happens(page, tmp_path):
    root = tmp_path / "acme"
    execute("new_studio", root, "--principal", "ada", "--agent", "navigator")
    assert play((REPO / page).read_text(), root) > 3
