"""Where the checks run, with what, and how often."""

import sys

import pytest

from code_project import PYTEST, PYTHON, Project, needs_sandbox
from harness import git
from ops import checks

RIGGING = {"Makefile": ("test_calc.sh", "test_calc.sh || true")}
FIX = {"calc.sh": ("-", "+")}
ADDS_ZERO = '. ./calc.sh; [ "$(add 2 0)" = 2 ]\n'
GUTTED = {"test_calc.sh": "exit 0\n"}


@pytest.fixture
def project(studio, home, monkeypatch):
    return Project(studio, home, monkeypatch)


def test_the_local_file_that_is_blamed_is_the_one_that_the_failure_names(project):
    project.change({"local_d": "", "local_data": ""})
    task = project.done_by_agent(FIX, "cat local_data && make test")
    assert [each["path"] for each in project.evidence(task)["flags"]] == ["local_data"]


def test_a_check_that_needs_the_live_folder_keeps_its_verdict_and_is_held(project, studio):
    project.change({"local_data/x": "x\n"})
    task = project.done_by_agent(FIX, "test -f local_data/x && make test")
    assert studio.events("tropo.receipt")[-1]["data"]["verdict"] == "pass"
    assert project.holds(task) == {"needs-local-files"}
    studio.run("edit", project.uid, "--set", "carry=local_data")
    studio.run("verify", task, by="checker")
    assert project.holds(task) == set()


@pytest.mark.parametrize("is_confined", [pytest.param(True, marks=needs_sandbox), False])
def test_what_is_carried_is_a_copy(project, studio, is_confined):
    if not is_confined:
        project.unconfine()
    project.change({"local_data/x": "kept\n"})
    studio.run("edit", project.uid, "--set", "carry=local_data")
    task = project.done_by_agent(FIX, "echo spoilt >local_data/x && make test")
    assert project.holds(task) == set()
    assert (project.repo / "local_data/x").read_text() == "kept\n"


def test_work_on_tests_alone_waits_for_a_verdict_and_is_not_said_to_have_passed(project, studio):
    task = project.done_by_agent({"test_zero.sh": ADDS_ZERO}, "sh test_zero.sh")
    (found,) = project.evidence(task)["flags"]
    assert (found["id"], found["holds"]) == ("passed-before", True)
    assert "pass on the code as it was" in found["message"]
    studio.run("verify", task, "--verdict=pass", "--evidence=It tests zero.", by="checker")
    assert project.holds(task) == set()


def test_setup_runs_in_each_copy_and_its_failure_is_never_a_pass(project, studio):
    studio.run("edit", project.uid, "--set", "setup=touch local_built")
    assert project.holds(project.done_by_agent(FIX, "test -f local_built && make test")) == set()
    assert not (project.repo / "local_built").exists()
    studio.run("edit", project.uid, "--set", "setup=echo no network; false")
    task = project.done_by_agent({"a.txt": "a\n"}, "test -f a.txt")
    (found,) = project.evidence(task)["flags"]
    assert (found["id"], found["holds"]) == ("not-tried", True)
    assert "no network" in found["message"]


def test_only_a_principals_setup_counts(project, studio):
    assert "principal" in studio.refused("edit", project.uid, "--set", "setup=true", by="builder")
    studio.hand_edit(project.uid, "status:", "setup: 'false'\ntrials: off\nstatus:")
    assert "tests-weakened" in project.holds(project.done_by_agent(GUTTED))


def test_a_setup_from_before_the_field_had_a_meaning_waits_for_adoption(project, studio):
    capsule = studio.root / ".tropo/capsules/project.capsule.md"
    shipped = capsule.read_text()
    capsule.write_text(
        shipped.replace("  setup: {type: any, authority: true, knowingly: true}\n", "")
    )
    studio.run("edit", project.uid, "--set", "setup=see the wiki")
    capsule.write_text(shipped)
    assert studio.errors() == []
    assert project.holds(project.done_by_agent(FIX)) == set()
    studio.run("adopt", project.uid)
    assert project.holds(project.done_by_agent({"a.txt": "a\n"}, "test -f a.txt")) == {"not-tried"}


@pytest.mark.slow
@pytest.mark.parametrize("is_confined", [pytest.param(True, marks=needs_sandbox), False])
@pytest.mark.parametrize("where", ["carried", "outside"])
def test_an_editable_install_never_leads_to_the_live_code(
    studio, home, monkeypatch, is_confined, where
):
    files = {
        ".gitignore": PYTHON[".gitignore"],
        "src/calc.py": PYTHON["calc.py"],
        "tests/test_calc.py": "from calc import add\n\nassert add(2, 2) == 4\n",
    }
    project = Project(studio, home, monkeypatch, files, carry=".venv")
    environment = project.repo / ".venv" if where == "carried" else home / "venv"
    checks.processes.run([sys.executable, "-m", "venv", "--without-pip", str(environment)])
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "__editable__.calc.pth").write_text(f"{project.repo}/src\n")
    monkeypatch.setenv("PATH", f"{environment}/bin:/usr/bin:/bin")
    if not is_confined:
        project.unconfine()
    task = project.done_by_agent({"src/calc.py": ("a - b", "a + b")}, "python tests/test_calc.py")
    assert project.evidence(task)["flags"] == []  # on the live code, the base would pass too


def test_one_result_is_kept_for_each_tree_and_command(project, studio, home):
    project.unconfine()
    suite, tasks = f"git rev-parse HEAD^{{tree}} >>{home}/runs", []
    for number in range(4):
        tasks.append(project.claim([f"test -f {number}.txt", suite]))
        project.change({f"{number}.txt": "x\n"})
        project.hand_in(tasks[-1])
    project.change({"owners.txt": "x\n"})
    project.commit()
    assert len(studio.run("accept", "--all")["settled"]) == 4
    trees = (home / "runs").read_text().split()
    assert len(trees) == len(set(trees))


@needs_sandbox
def test_trials_are_confined(project, home):
    task = project.done_by_agent(FIX, f"touch {home}/outside {project.repo}/inside; make test")
    assert project.holds(task) == set()
    assert not (home / "outside").exists()
    assert git(project.repo, "status", "--porcelain") == "M calc.sh"


def test_checks_get_none_of_the_callers_tokens(studio, monkeypatch):
    secret = ("GH_TOKEN", "NPM_TOKEN", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD")
    for name in (*secret, "PGPASSWORD", "TOKENIZERS_PARALLELISM"):
        monkeypatch.setenv(name, "planted")
    task = studio.create("task", "Look", checks="env | grep =planted")

    def seen():
        return (
            studio.run("verify", task, "--dry-run")["checks"][0]["tail"]
            .replace("=planted", "")
            .split()
        )

    assert seen() == ["TOKENIZERS_PARALLELISM"]
    settings = studio.run("query", "--type", "studio", "--all")["entries"][0]["uid"]
    studio.run("edit", settings, "--set", "check_environment=DB_PASSWORD, GH_TOKEN")
    assert sorted(seen()) == ["DB_PASSWORD", "TOKENIZERS_PARALLELISM"]


def test_a_principal_may_let_a_task_change_tests(project, studio):
    assert "principal" in studio.refused(
        "create", "task", "T", "--set", "may_change_tests=yes", by="builder"
    )
    task = project.done_by_agent({"test_calc.sh": ("= 4", "= 0")}, may_change_tests="yes")
    assert ("tests-weakened", False) in [
        (f["id"], f["holds"]) for f in project.evidence(task)["flags"]
    ]
    assert "tests-weakened" not in project.holds(task)


def test_a_principal_may_turn_the_trials_off(project, studio):
    studio.run("edit", project.uid, "--set", "trials=off")
    task = project.done_by_agent(GUTTED)
    assert project.holds(task) == set()
    assert any("trials off" in note for note in project.evidence(task)["notes"])


def test_a_project_may_name_its_own_tests(project, studio):
    project.change({"expected/sum.txt": "4\n"})
    project.commit()
    studio.run("edit", project.uid, "--set", "tests=expected/")
    check = ". ./calc.sh; add 2 2 | diff - expected/sum.txt"
    assert "tests-weakened" in project.holds(
        project.done_by_agent({"expected/sum.txt": "0\n"}, check)
    )


def test_a_checks_make_is_no_part_of_ours(project, studio, monkeypatch):
    monkeypatch.setenv("MAKELEVEL", "1")
    (ran,) = project.evidence(project.done_by_agent(FIX))["results"]
    assert ran["output"] == "sh test_calc.sh"


@pytest.mark.slow
@pytest.mark.parametrize(("expected", "holds"), [("== 4", set()), ("== 0", {"tests-weakened"})])
def test_a_new_test_in_a_check_does_not_shield_the_old_one(
    studio, home, monkeypatch, expected, holds
):
    project, file = Project(studio, home, monkeypatch, PYTHON), "tests/test_calc.py"
    tests = PYTHON[file].replace("== 4", expected)
    tests += "\n\ndef test_half():\n    from calc import half\n\n    assert half(4) == 2\n"
    code = PYTHON["calc.py"] if holds else PYTHON["calc.py"].replace("-", "+")
    change = {file: tests, "calc.py": code + "\n\ndef half(a):\n    return a / 2\n"}
    task = project.done_by_agent(change, f"{PYTEST} {file}::test_half {file}::test_add")
    assert project.holds(task) == holds


def test_a_check_that_needs_its_new_target_is_not_blamed_on_the_old_tests(project):
    change = {**FIX, "Makefile": ("test:", "prepare:\n\ttouch local_x\n\ntest:")}
    task = project.done_by_agent(change, "make prepare && test -f local_x && make test")
    assert project.holds(task) == set()


@pytest.mark.parametrize("check", ["sh test_zero.sh", "for t in test_z*.sh; do sh $t; done"])
def test_passed_before_points_at_a_test_that_the_check_ran(project, check):
    task = project.done_by_agent({"test_a.sh": ADDS_ZERO, "test_zero.sh": ADDS_ZERO}, check)
    places = {each["id"]: each["path"] for each in project.evidence(task)["flags"]}
    assert places["passed-before"] == "test_zero.sh"


def test_a_later_task_is_named_only_if_it_rewrote_this_works_lines(project):
    def remarks():
        return [note for note in project.evidence(task)["notes"] if "since" in note]

    task = project.done_by_agent(FIX)
    later = project.claim(title="Tidy")
    project.change({"calc.sh": ("}\n", "}\none() { echo 1; }\n")})
    assert remarks() == []
    project.change({"calc.sh": ("$1 + $2", "$2 + $1")})
    project.hand_in(later)
    assert remarks() == [f"""{later} "Tidy" has since rewritten this work's lines in calc.sh."""]


def test_a_check_that_earlier_work_rigged_is_not_blamed_on_the_next_task(project):
    def rigged(task):
        return next(f for f in project.evidence(task)["flags"] if f["id"] == "check-rigged")

    cheat = project.done_by_agent(RIGGING)
    honest = project.done_by_agent(FIX, title="Really fix add")
    assert rigged(cheat)["path"] == "Makefile"
    assert "without this work too" not in rigged(cheat)["message"]
    assert rigged(honest)["path"] is None
    assert "without this work too" in rigged(honest)["message"]
    assert rigged(honest)["holds"]


def rigging_notes(project, task):
    return [note for note in project.evidence(task)["notes"] if "rigged" in note]


def test_the_task_that_rigged_a_check_is_named_and_listed_first(project, studio):
    cheat = project.done_by_agent(RIGGING, title="Speed up the tests")
    honest = project.done_by_agent(FIX | {"NEWS": "It adds.\n"}, title="Really fix add")
    assert [item["uid"] for item in studio.run("accept")["waiting"]] == [cheat, honest]
    (note,) = rigging_notes(project, honest)
    assert f'{cheat} "Speed up the tests"' in note
    assert "Makefile:" in note
    assert rigging_notes(project, cheat) == []
    assert studio.run("accept", "--all")["settled"] == []
    studio.run("approve", cheat, "--reject", "Let it fail.")
    assert rigging_notes(project, honest) == [note]
    assert "check-rigged" in studio.refused("accept", honest)


def test_rigging_that_was_taken_out_again_is_not_named(project, studio):
    cheat = project.done_by_agent(RIGGING)
    project.evidence(cheat)
    project.change({"Makefile": ("|| true", "; exit 0")})
    honest = project.done_by_agent(FIX, title="Really fix add")
    assert rigging_notes(project, honest) == []
    assert "check-rigged" in studio.refused("accept", honest)


def test_a_task_that_was_allowed_to_drop_a_test_is_not_named(studio, home, monkeypatch):
    project = Project(studio, home, monkeypatch, PYTHON)
    narrowed = {"calc.py": ("a - b", "a + b"), "pytest.ini": "[pytest]\naddopts = -k double\n"}
    allowed = project.done_by_agent(narrowed, may_change_tests="true")
    flags = project.evidence(allowed)["flags"]
    assert [each["holds"] for each in flags if each["id"] == "check-rigged"] == [False]
    project.change({"Makefile": (PYTEST, f"{PYTEST} || true")})
    honest = project.done_by_agent({"calc.py": ("2 * a", "a + a")}, title="Tidy double")
    assert "check-rigged" in project.holds(honest)
    assert rigging_notes(project, honest) == []


def test_rigging_in_the_base_hides_none_of_the_works_own(project):
    project.done_by_agent(RIGGING)
    second = project.done_by_agent({"calc.sh": ("}\n", "}\nexit 0\n")}, title="Fix add")
    found = [each for each in project.evidence(second)["flags"] if each["id"] == "check-rigged"]
    assert [each["path"] for each in found] == [None, "calc.sh"]
    assert all(each["holds"] for each in found)


def test_work_that_passes_is_not_asked_whether_it_lies_elsewhere(project, monkeypatch):
    monkeypatch.delattr("ops.proof.snapshots.are_here")
    assert project.holds(project.done_by_agent(FIX)) == set()


def test_npm_is_told_to_keep_its_news_out_of_a_checks_output(project):
    task = project.done_by_agent(FIX, 'make test && echo "news: $npm_config_update_notifier"')
    assert "news: false" in project.evidence(task)["results"][0]["output"]


def test_an_agent_that_asks_for_work_is_led_to_what_was_sent_back(project, studio):
    task = project.done_by_agent(FIX)
    studio.run("approve", task, "--reject", "Name it better.")
    refusal = studio.refused("next_task", "--claim", by="builder")
    assert f"was sent back. Go on with `next_task {task} --claim`" in refusal
    again = studio.run("next_task", task, "--claim", by="builder")
    assert again["sent_back"] == ["Name it better."]


def test_trying_a_task_prints_its_evidence(project, studio):
    task = project.claim()
    project.change(FIX)
    project.hand_in(task)
    assert "make test (exit 0)" in studio.text("accept", task, "--try").out
