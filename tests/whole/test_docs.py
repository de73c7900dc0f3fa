"""The manual says what the product does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs import write_reference
from harness import REPO, execute

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]
UID = r"\b[0-9a-f]{8}\b"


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


def transcript(page):
    """Each command of the page's console blocks, with the output that stands below it."""
    for block in re.findall(r"(?s)```console\n(.*?)```", page.read_text()):
        for turn in re.split(r"(?m)^\$ ", block)[1:]:
            yield turn.partition("\n")[::2]


@pytest.mark.parametrize("page", ["docs/tutorial.md", "README.md"])
def test_a_transcript_is_what_really_happens(page, tmp_path):
    root = tmp_path / "acme"
    execute("new_studio", root, "--principal", "ada", "--agent", "navigator")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    real, turns = {}, list(transcript(REPO / page))  # real: each printed uid as it is in this run
    assert len(turns) > 3
    for command, printed in turns:
        done = subprocess.run(
            re.sub(UID, lambda uid: real[uid[0]], command),
            shell=True,
            cwd=root,
            env={**os.environ, "PATH": path, "BROWSER": "true"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        pattern = re.sub(UID, f"({UID})".replace("\\", r"\\"), re.escape(printed))
        found = re.fullmatch(pattern.replace("…", ".*"), done.stdout, re.S)
        assert found, f"$ {command}\n{done.stdout}"
        for shown, seen in zip(re.findall(UID, printed), found.groups(), strict=True):
            assert real.setdefault(shown, seen) == seen
