"""What is left of a check without the names that the work brought."""

import pytest
import yaml

from formats import selections
from formats.suites import Suites
from harness import REPO

SUITES = Suites(yaml.safe_load((REPO / "kernel/trials.yaml").read_text()))


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("pytest -q", None),
        ("pytest test_a.py::test_old 2>&1 | tail", None),
        ("pytest -k 'test_new or test_old'", None),
        ("pytest -k 'not test_new'", None),
        ("go test -run 'TestNew|TestOld' ./...", None),
        ("pytest test_a.py::test_new", ""),
        ("cd sub && uv run pytest -q test_a.py::test_new", ""),
        ("pytest -k 'test_old and test_new' test_a.py", ""),
        ("sh -c 'pytest -k test_new'", ""),
        ("make -C sub new", ""),
        ("npm run new", ""),
        ("cargo test new", ""),
        ("pytest test_a.py::test_new test_a.py::test_old", "pytest test_a.py::test_old"),
        ("pytest test_a.py::test_new tests/unit", "pytest tests/unit"),
        ("python -m unittest a.NewCase a.OldCase", "python -m unittest a.OldCase"),
        ("make new test", "make test"),
        ("(cd sub && make new) && make test", "(cd sub && true ) && make test"),
        ("sh check_new.sh; make test", "true ; make test"),
    ],
)
def test_only_what_is_new_is_cut(command, left):
    found = selections.old_part(
        command, SUITES, lambda name: "new" in name.lower(), ["check_new.sh"]
    )
    if left is None:
        assert found == command
    else:
        assert found.split() == left.split()
