"""From an idea or a file to a plan, and from its approval to tasks."""

import random
import subprocess

import pytest

from formats import plans
from harness import REPO, git
from host import bubblewrap
from scripted_crew import Crew

needs_bubblewrap = pytest.mark.skipif(bool(bubblewrap.why_not()), reason=bubblewrap.why_not())

PLAN = """\
Two files, one after the other.

## 1. Make it

- must: made.txt exists.
- check: `test -f made.txt`
- check: test -f README

Start from the README.

## 2. Sign it

- **Must:** It is signed.
- check: `test -f README`
- after: 1
- may change tests: yes

## Risks

None that were seen.
"""


@pytest.fixture
def crew(studio, home, monkeypatch):
    found = Crew(studio, home, monkeypatch)
    found.project = studio.create("project", "Site", autonomy="open", repo=found.repo)
    return found


@pytest.fixture
def project(studio):
    return studio.create("project", "Site")


def propose(studio, project, text=PLAN):
    return studio.create("work-plan", "Files", by="builder", member_of=project, body=text)


def evidence(studio, uid):
    return studio.run("show", uid, "--evidence")


def tasks(studio):
    return studio.run("query", "--type=task")["entries"]


def hand_in(crew):
    return f"tool create work-plan Files --set member_of={crew.project} --body - <<'E'\n{PLAN}E\n"


def test_an_idea_is_planned_approved_and_only_then_built(crew, studio):
    reads = 'tool commission respond "$(cat README) $(echo "$prompt" | grep -c "^Two files$")"'
    crew.script("planner", f"{hand_in(crew)}echo spoilt >left.txt\n{reads}")
    drafted = studio.run("dispatch", "--plan", "Two files")
    assert drafted["run"]["response"] == "One 1"
    assert git(crew.repo, "status", "--porcelain") == ""
    assert tasks(studio) == []
    assert studio.run("dispatch")["runs"] == []
    (settled,) = studio.run("accept", drafted["uid"], "--seen", drafted["seen"])["settled"]
    (ran,) = studio.run("dispatch", "--limit=1")["runs"]
    assert (ran["uid"], ran["outcome"]) == (settled["tasks"]["1"], "landed")
    assert [row["uid"] for row in studio.run("dispatch", "--dry-run")["plan"]] == [
        settled["tasks"]["2"]
    ]
    assert studio.findings() == []


def test_a_planner_cannot_make_or_change_a_task(crew, studio):
    theirs = studio.create("task", "Theirs")
    crew.script(
        "planner",
        f"tool create task Now --set member_of={crew.project} --set owner=executor\n"
        f"tool edit {theirs} --set owner=executor\n"
        f"tool recycle {theirs} --reason twice\n"
        "tool commission respond 'Which files?'",
    )
    assert "no plan. It says: Which files?" in studio.refused("dispatch", "--plan", "Files")
    assert [task["uid"] for task in tasks(studio)] == [theirs]
    assert "owner" not in studio.fields(theirs)


def test_a_lasting_correction_reaches_the_next_planner(crew, studio):
    crew.script("planner", f'{hand_in(crew)}echo "$prompt" | tool commission respond -')
    first = studio.run("dispatch", "--plan", "Files")
    studio.run("approve", first["uid"], "--reject=Never sign anything.", "--remember")
    assert "Never sign anything." in studio.run("dispatch", "--plan", "Files")["run"]["response"]


def test_only_a_principal_starts_the_planner_and_for_one_project(crew, studio):
    assert "Only a principal" in studio.refused("dispatch", "--plan", "Files", by="builder")
    assert "one text" in studio.refused("dispatch", "--plan", " ", code=2)
    studio.create("project", "Other", repo=crew.repository("other"))
    assert crew.project in studio.refused("dispatch", "--plan", "Files", code=2)


@needs_bubblewrap
def test_a_file_comes_in_and_checks_that_pass_already_are_pointed_out(crew, studio):
    spoiler = f"- check: touch {crew.repo}/spoilt {crew.home}/spoilt\n"
    file = studio.write("../plan.md", f"# Two files\n\n{PLAN}\n## 3. Spoil\n- must: x\n{spoiler}")
    found = studio.run("import_work", file, "--plan", by="builder")
    assert found["title"] == "Two files"
    marks = [[c["passes_already"] for c in task["checks"]] for task in found["plan"]["tasks"]]
    assert marks[:2] == [[False, True], [True]]
    assert [(each["id"], "task 2" in each["message"]) for each in found["flags"]] == [
        ("may-change-tests", True),
        ("passes-already", True),
    ]
    assert list(crew.home.rglob("spoilt")) == []
    crew.commit(crew.repo, "made.txt", "")
    shown = studio.text("accept").out
    assert "Every check of tasks 1, 2 passes" in shown
    for part in ("Start from the README.", "None that were seen.", "after: 1", "autonomy open"):
        assert part in shown


def test_no_check_runs_without_a_sandbox(crew, studio):
    crew.unconfine()
    file = studio.write("../plan.md", f"## 1. Spoil\n- must: x\n- check: touch {crew.home}/spoilt")
    ran = studio.make("plan", f"FILE={file}", "TO=Site")
    assert "there is no sandbox" in ran.stdout, ran.stderr
    assert not (crew.home / "spoilt").exists()


def test_approval_is_the_principals_word_for_each_task_and_is_given_once(studio, project):
    plan = propose(studio, project)
    assert "Only a principal" in studio.refused("approve", plan, by="builder")
    assert "approval" in studio.refused("transition", plan, "approved", by="builder")
    assert studio.run("accept", "--all")["settled"] == []
    assert tasks(studio) == []
    made = studio.run("approve", plan)["tasks"]
    second = studio.fields(made["2"])
    assert (second["depends_on"], second["may_change_tests"]) == ([made["1"]], "yes")
    assert studio.findings() == []  # one that no principal had set would wait for adoption
    assert "approved already" in studio.refused("approve", plan)
    assert "approved already" in studio.refused("edit", plan, "--task=1", "--set=must=More")
    assert len(tasks(studio)) == 2


def test_one_signature_covers_all_the_tasks(studio, project, home):
    plan, key = propose(studio, project), home / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    studio.run("keys", "add", "ada", "--key", key)
    assert "signature" in studio.refused("approve", plan)
    assert tasks(studio) == []
    assert len(studio.run("approve", plan, "--key", key)["tasks"]) == 2
    assert studio.findings() == []


def test_seen_covers_every_task_and_what_it_takes_from_the_project(studio, project):
    plan = propose(studio, project, PLAN + "\n## 3. Unchecked\n- must: x\n")
    for change in (
        (plan, "--task=1", "--set=may_change_tests=yes"),
        (project, "--set=test_command=true"),
    ):
        seen = evidence(studio, plan)["seen"]
        studio.run("edit", *change)
        assert "changed after it was shown" in studio.refused("accept", plan, "--seen", seen)
    assert tasks(studio) == []


def test_tasks_are_changed_added_and_dropped(studio, project):
    plan, existing = propose(studio, project), studio.create("task", "Earlier")
    studio.run("edit", plan, "--task=1", f"--add=after={existing}", "--remove=check=test -f README")
    studio.run("edit", plan, "--task=3", "--set=title=Ship", "--set=must=Out", "--set=after=2")
    assert "each other" in studio.refused("edit", plan, "--task=1", "--add=after=3", code=2)
    assert "no task 9" in studio.refused("edit", plan, "--task=9", "--drop", code=2)
    assert "read back" in studio.refused("edit", plan, "--task=3", "--body=- check: x", code=2)
    studio.run("edit", plan, "--task=2", "--drop")
    shown = evidence(studio, plan)["plan"]
    assert [(t["title"], t["after"], len(t["checks"])) for t in shown["tasks"]] == [
        ("Make it", [existing], 1),
        ("Ship", ["1"], 0),
    ]
    assert shown["introduction"].endswith("## Risks\n\nNone that were seen.")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Only prose.", "this has 0"),
        ("## 1. A\n- check: true", "must be true"),
        ("## A\n- must: x", "no numbered heading"),
        ("## 1. A\n- must: x\n- chek: true", "Line 3"),
        ("## 1. A\n- must: x\n- check: `true` passes", "after its backticks"),
        ("## 1. A\n- must: x\n- check: true\n  - as it must", "more below it"),
        ("## 1. A\n- must: x\n## 1. B\n- must: y", "Two tasks"),
        ("## 1. A\n- must: x\n- after: 7", "not in the plan"),
        ("## 1. A\n- must: x\n- after: 1", "each other"),
        ("## 1. A\n- must: x\n- after: 0000dead", "no entry has that uid"),
        ("## 1. A\n- must: x\n- owner: nobody-known", "Task 1"),
        ("## 1. A\n- must: x\n- priority: soon", "Task 1"),
        ("## 1. A\n- must: x\n- may change tests: some", "yes or no"),
    ],
)
def test_a_faulty_plan_is_refused(studio, project, text, cause):
    refused = studio.text("create", "work-plan", "P", f"--set=member_of={project}", "--body", text)
    assert refused.code in (1, 2)
    assert cause in refused.err
    assert studio.run("approve")["waiting"] == []


def test_a_plan_spoilt_by_hand_is_reported_and_can_only_be_rejected(studio, project):
    plan = propose(studio, project)
    studio.hand_edit(plan, "- after: 1", "- aftr: 1")
    (finding,) = studio.findings("plan.unreadable")
    assert studio.file(plan).read_text().split("\n")[finding["line"] - 1] == "- aftr: 1"
    assert "aftr" in studio.text("accept").out
    assert "aftr" in studio.refused("accept", plan, code=2)
    assert studio.run("approve", plan, "--reject=No")["status"] == "rejected"


def test_the_documented_example_reads():
    capsule = (REPO / "capsules/work-plan.capsule.md").read_text()
    example = capsule.split("```markdown\n")[1].split("```")[0]
    assert [task.fields.get("depends_on") for task in plans.tasks_in(example)] == [None, ["1"]]


def test_fences_are_text_and_lists_may_nest():
    text = "### Task 1: A\n- criteria:\n  - one\n  - two\n\n```\n## 2. B\n- check: no\n```"
    (task,) = plans.tasks_in(text)
    assert task.fields == {"acceptance_criteria": ["one", "two"]}


def test_any_command_reads_back_as_it_was_written():
    chance = random.Random(1)
    parts = ["a", " ", "`", "``", "```", "\n", "\n\n", "- must: x", "## 9. x", "*", "\\", "$(b)"]
    for _ in range(200):
        command = f"{''.join(chance.choices(parts, k=5))}z{chance.choice(parts)}".strip()
        draft = plans.Draft("1", "A", {"acceptance_criteria": ["x"], "checks": [command]}, "")
        first, second = plans.tasks_in(plans.with_task(PLAN, draft))
        assert first.fields["checks"] == [command]
        assert second == plans.find(PLAN, "2")


def test_tags_may_be_written_as_a_grant_has_them():
    (draft,) = plans.tasks_in("## 1. A\n- must: x\n- tags: #docs #tests, big job")
    assert draft.fields["tags"] == ["docs", "tests", "big job"]


def test_a_check_of_several_lines_survives_windows_line_ends():
    text = "## 1. A\n- must: x\n- check:\n  ```\n  make \\\n  test\n  ```\n"
    (draft,) = plans.tasks_in(text.replace("\n", "\r\n"))
    assert draft.fields["checks"] == ["make \\\ntest"]


def test_a_plan_that_its_planner_withdrew_is_not_offered(crew, studio):
    uid = "$(tool query --type work-plan | grep -o '^[0-9a-f]\\{8\\}')"
    withdraw = f"tool recycle {uid} --reason Built && tool commission respond 'It is built.'"
    crew.script("planner", hand_in(crew) + withdraw)
    assert "no plan. It says: It is built." in studio.refused("dispatch", "--plan", "Files")
