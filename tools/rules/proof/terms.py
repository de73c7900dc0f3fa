"""How a task's work is tried, as a principal has set it on its project."""

from pathlib import Path
from typing import NamedTuple

from common.studio import Studio, remembered
from formats import frontmatter
from formats.suites import Suites
from rules.authority import principals
from rules.proof import deliverables
from rules.work import repo_places
from store.entry import Entry, Fields

DATA = "trials.yaml"


class Terms(NamedTuple):
    setup: str
    carry: list[str]
    has_trials: bool
    may_change_tests: bool
    suites: Suites


def of_task(studio: Studio, task: Entry) -> Terms:
    above = list(deliverables.up_to_repo(studio, task))

    def granted(name: str, holders: list[Entry] = above) -> list[str]:
        """The nearest value that a principal recorded."""
        for entry in holders:
            value = entry.fields.get(name)
            if value is not None and principals.is_authorised(studio, entry, name):
                return entry.texts(name)
        return []

    carry = [path.strip() for item in granted("carry") for path in item.split(",")]
    suites = Suites(data(studio), granted("tests"), granted("test_config"), task.texts("checks"))
    return Terms(
        setup=" && ".join(granted("setup")),
        carry=[path for path in carry if path],
        has_trials=not _is_one_of(granted("trials"), "off", "no", "false"),
        may_change_tests=_is_one_of(granted("may_change_tests", [task]), "on", "yes", "true"),
        suites=suites,
    )


def _is_one_of(values: list[str], *words: str) -> bool:
    return any(value.strip().lower() in words for value in values)


def folder_named(studio: Studio, repo: str) -> Path:
    return repo_places.folder(studio, repo).resolve()


@remembered
def data(studio: Studio) -> Fields:
    return frontmatter.parse_yaml((studio.kernel / DATA).read_bytes(), DATA).fields
