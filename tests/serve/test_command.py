"""`tropo VERB`: ordinary arguments for every verb of the table, and the tools as they were."""

import shlex
import subprocess

import pytest

from common.verbs import worded
from errors import BadInput, Call
from formats.verbs.table import DAILY, VERBS
from serve import make
from serve.verb_arguments import call_for

FORMS = [
    pytest.param(verb, form, id=f"{verb.name}-{number}")
    for verb in VERBS.values()
    for number, form in enumerate(verb.forms)
]


@pytest.fixture
def inside(tropo, studio):
    tropo.folder = studio.root / "vault"
    return tropo


@pytest.mark.parametrize("text", ["/two words", '-$HOME `date` "it\'s"\nmore'])
@pytest.mark.parametrize(("verb", "form"), FORMS)
def test_each_form_is_worded_as_the_arguments_that_make_it(verb, form, text, monkeypatch):
    monkeypatch.setenv("TROPO_TYPED", "1")
    values = {word.variable: "yes" if word.is_switch else text for word in form.words}
    values |= {"TROPO_ACTOR": "ada"} | ({"REPO": "/code"} if "REPO" in values else {})
    call = make.call_for(verb, values)
    _, name, *arguments = shlex.split(worded(Call(call.tool, *call.arguments, by_person=True)))
    assert call_for(VERBS[name], arguments, "ada").arguments == call.arguments


@pytest.mark.parametrize(
    ("typed", "call"),
    [
        (
            "task --check a Fix --check b",
            "triage add --type=task --set=checks=a --set=checks=b -- Fix",
        ),
        ("note -- --odd", "triage add -- --odd"),
        ("reject 3fa9 --remember Why", "approve --reject=Why --remember -- 3fa9"),
        ("send bo Hi --as cy", "emit_event --as=cy tropo.message.sent --to=bo --body=Hi"),
        ("triage 3fa9 --type task", "triage promote --type=task -- 3fa9"),
        ("dashboard --no-open", "dashboard"),
        ("update --dry-run", "update_kernel --dry-run"),
        ("init", "new_studio --for=."),
    ],
)
def test_what_the_arguments_run(typed, call):
    name, *arguments = shlex.split(typed)
    assert str(call_for(VERBS[name], arguments, "ada")) == call


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("task Fix it", "goes in quotes"),
        ("task Fix --ownr ada", "--owner name"),
        ("reject 3fa9", "tropo reject 3fa9 'Use the new logo'"),
    ],
)
def test_wrong_arguments_are_explained(typed, said):
    name, *arguments = shlex.split(typed)
    with pytest.raises(BadInput) as refusal:
        call_for(VERBS[name], arguments, "ada")
    assert said in f"{refusal.value.message} {refusal.value.fix}"


def test_a_stored_path_is_read_from_where_it_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = call_for(VERBS["project"], ["Site", "--repo", "site"], "ada")
    assert f"--set=repo={tmp_path}/site" in call.arguments


def test_a_task_with_ordinary_arguments(inside, studio):
    first = studio.create("task", "Plan, then build")
    made = inside.json("task", "Fix it", "--check", "make test", "--after", "plan, then build")
    fields = studio.fields(made["uid"])
    assert (fields["checks"], fields["depends_on"]) == (["make test"], [first])
    assert fields["created_by"] == "ada"


def test_the_person_is_known_only_on_a_terminal_outside_a_harness(inside, studio, monkeypatch):
    assert "--as NAME" in inside("create", "note", "Piped", code=2).err
    assert "--as NAME" in inside.on_terminal("create", "note", "Data", "--json", code=2)
    assert "Created note" in inside.on_terminal("create", "note", "Typed")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "--as NAME" in inside.on_terminal("create", "note", "Agent's", code=2)
    assert "inside a harness" in inside("task", "Agent's", code=1).err


def test_a_verb_leaves_a_tool_of_its_name_all_its_arguments(inside, studio):
    note = studio.create("note", "Call the printer")
    assert "Call the printer" in inside.on_terminal("triage", "list")
    assert "invalid choice" in inside("triage", note, "--dismiss", code=2).err
    assert "Closed note" in inside.on_terminal("triage", note, "--dismiss")


def test_the_shared_flags_may_come_first(tropo, studio):
    assert "Created note" in tropo("--studio", studio.root, "--as=builder", "note", "Early").out
    assert studio.fields("Early")["created_by"] == "builder"


def test_a_studios_own_tool_wins_over_a_verb(inside, studio):
    studio.write("vault/tools/task.py", "import sys\nprint('mine', *sys.argv[1:])\n")
    assert inside("task", "--odd").out == "mine --odd\n"
    assert "mine --odd" in inside.on_terminal("task", "--odd")


def test_alone_it_shows_what_needs_you_and_what_is_running(inside, studio):
    for title in ("Bake", "Deliver"):
        studio.run("next_task", studio.create("task", title), "--claim", by="builder")
    studio.run("transition", "Bake", "review", by="builder")
    before = studio.events()
    needs, running = inside().out.split("Running")
    assert "Bake" in needs
    assert "tropo evidence " in needs
    assert needs.endswith("decide: tropo accept\n")
    assert "Deliver  builder" in running
    assert studio.events() == before


def test_help_and_suggestions_need_no_studio(tropo):
    day = tropo().out.split("\n\n")[1].splitlines()
    assert [line.split()[0] for line in day[1:]] == list(DAILY)
    assert "tropo task TEXT [--to project]" in tropo("task", "--help").out
    assert "Did you mean `tropo accept`" in tropo("acept", code=2).err
    assert "tropo init" in tropo.json("task", "Lost", code=2)["error"]["fix"]


@pytest.mark.parametrize(
    ("words", "offered"),
    [("tropo rej", "reject"), ("tropo task --af", "--after"), ("tropo query --sq", "--sql")],
)
def test_bash_completes(tropo, words, offered):
    script = (
        f'eval "$(tropo completion bash)"; COMP_WORDS=({words}); COMP_CWORD={words.count(" ")};'
        ' _tropo; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_update_takes_the_kernel_from_the_package(inside, studio):
    (studio.root / ".tropo/tools/serve/command.py").unlink()
    assert inside.json("update", "--yes")["applied"]
    assert (studio.root / ".tropo/tools/serve/command.py").exists()


def test_a_unique_title_serves_as_a_uid(studio):
    uid = studio.create("task", "Écrire le menu")
    assert studio.run("show", "écrire le menu")["uid"] == uid
    other = studio.create("note", "Écrire le menu")
    said = studio.refused("show", "Écrire le menu", code=2)
    assert uid in said
    assert other in said


def test_a_board_has_work_after_what_it_waits_for(studio):
    last = studio.create("task", "A roof", priority="high")
    walls = studio.create("task", "B walls", depends_on=studio.create("task", "C ground"))
    studio.run("edit", last, "--set", f"depends_on={walls}")
    cards = studio.run("board")["columns"][0]["cards"]
    assert [card["title"] for card in cards] == ["C ground", "B walls", "A roof"]
    assert "waits for B walls" in studio.text("board").out
