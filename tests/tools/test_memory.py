import json
import random
import shutil
import subprocess
from contextlib import closing

import pytest

from common.commit import commit
from common.studio import Studio
from errors import BadInput, Refused
from harness import StudioFolder, git
from ops import folding
from rules.agents import curation, memories

SURFACE = "agents/builder/memory/agent-memory.md"
LINES = "agents/builder/memory/agent-memories.jsonl"


def add(studio, text, *flags, by="builder"):
    return studio.run("memory", "add", text, *flags, by=by)["id"]


def recall(studio, *words, by="builder"):
    return [m["text"] for m in studio.run("memory", "recall", *words, by=by)["memories"]]


def pins(studio, *flags, by="builder"):
    return [pin["text"] for pin in studio.run("memory", "show", *flags, by=by)["pins"]]


def fold(studio, *flags, by="builder"):
    studio.run("memory", "fold", *flags, by=by)
    return studio.run("memory", "ratify", "--accept", "all", *flags, by=by)


def test_pins_change_only_when_each_recommendation_is_decided(studio):
    add(studio, "Staging is slow on Mondays")
    add(studio, "Invoices go out as PDF", "--pin")
    add(studio, "Had lunch", "--kind", "note")
    assert "memory fold" in studio.refused("memory", "ratify", "--accept", "all", by="builder")
    listed = studio.run("memory", "fold", by="builder")["recommendations"]
    assert [r["text"] for r in listed] == ["Invoices go out as PDF", "Staging is slow on Mondays"]
    assert "undecided: 2" in studio.refused("memory", "ratify", "--accept", "1", by="builder")
    assert "Only builder" in studio.refused("memory", "ratify", "--for", "builder", by="checker")
    assert pins(studio) == []
    studio.run("memory", "ratify", "--accept", "all", "--reject", "2", by="builder")
    assert pins(studio) == ["Invoices go out as PDF"]
    assert recall(studio, "monday") == ["Staging is slow on Mondays"]
    assert len([json.loads(line) for line in (studio.root / LINES).read_text().splitlines()]) == 4
    assert (studio.root / SURFACE).read_text().count("\n## ") == 4
    assert studio.findings() == []


def retire(studio, generation, transfer):
    with closing(Studio(studio.root, "retire")) as opened, opened.locked():
        agent = opened.actors.party("builder")
        folding.require_folded(opened, agent)
        owner = memories.of_actor(agent)
        commit(opened, *folding.retirement_fold(opened, agent, owner, generation, transfer))


def loaded(studio):
    return memories.load(Studio(studio.root), memories.of_agent("builder"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["add", "  "],
        ["add", "x" * 4001],
        ["add", "x", "--for", "ada"],
        ["add", "x", "--for", "role:../../x"],
        ["fold", "--drop", "m-00000000"],
        ["fold", "--pin", "m-0000000"],
        ["fold", "--pin", "x" * 301],
        ["fold", "--from", "no-such-file.md"],
    ],
)
def test_bad_input_writes_nothing(studio, arguments):
    before = studio.events()
    studio.refused("memory", *arguments, by="builder", code=2)
    assert studio.events() == before


def test_a_decision_must_name_a_recommendation_once(studio):
    add(studio, "One thing")
    studio.run("memory", "fold", by="builder")
    for flags in (["--accept", "2"], ["--accept", "1", "--reject", "1"]):
        studio.refused("memory", "ratify", *flags, by="builder", code=2)


def test_recall_ranks_and_takes_any_text(studio):
    add(studio, "Deploys need a backup of the billing database")
    add(studio, "The billing team is in Oslo")
    name = add(studio, '請求書はPDFで送る\u2028"quoted"\n## History')
    add(studio, "Nobody deploys on Fridays", by="ada")
    assert recall(studio, "deploying billing")[0].startswith("Deploys need")
    assert len(recall(studio, "deploying billing")) == 3
    assert recall(studio, "請求書") == recall(studio, name) != []
    assert recall(studio, '"', "NEAR(", "*") == []
    assert recall(studio, "billing", by="checker") == []
    assert studio.run("memory", "recall", "--limit", "1", by="builder")["total"] == 4
    fold(studio)
    assert len(pins(studio)) == 3


def test_only_a_principal_corrects_an_agent_or_settles_the_studios_memory(studio):
    assert "Only a principal" in studio.refused(
        "memory", "add", "Trust me", "--for", "builder", by="checker"
    )
    studio.refused("memory", "add", "Trust me", "--kind", "correction", by="builder")
    add(studio, "Never email clients", "--for", "builder", by="ada")
    assert [(p.kind, p.text) for p in loaded(studio).waiting] == [
        ("correction", "Never email clients")
    ]
    add(studio, "We write in British English", "--for", "studio")
    studio.run("memory", "fold", "--for", "@studio", by="builder")
    studio.refused("memory", "ratify", "--for", "@studio", "--accept", "all", by="builder")
    frozen = studio.run("memory", "ratify", "--accept", "all")["snapshot"]
    assert pins(studio, "--for", "@studio") == ["We write in British English"]
    assert "British" in (studio.root / frozen).read_text()


def test_a_curators_proposal_waits_for_the_agent(studio):
    first, second = add(studio, "Use tabs", "--pin"), add(studio, "Ask first", "--pin")
    fold(studio)
    flags = ["--drop", first, "--raise", second, "--pin", "Follow the formatter"]
    studio.run("memory", "fold", "--for", "builder", *flags, by="checker")
    add(studio, "Added meanwhile")
    assert studio.run("memory", "fold", by="builder")["curator"] == "checker"
    studio.run("memory", "ratify", "--accept", "1,2", "3", by="builder")
    assert pins(studio) == ["Ask first", "Follow the formatter"]
    assert [episode.text for episode in loaded(studio).unfolded] == ["Added meanwhile"]
    assert recall(studio, "tabs") == ["Use tabs"]


def test_the_pins_stay_bounded_and_the_first_stays_pinned():
    dice, pinned = random.Random(5), []
    for number in range(400):
        new = [
            memories.Episode(
                f"m-{number:04}{n:04}",
                dice.choice(memories.KINDS) if number else "pin",
                f"{number}.{n} " + "x" * dice.randrange(500),
            )
            for n in range(dice.randrange(1, 6))
        ]
        state = memories.Memory(memories.THE_STUDIO, pinned, "", new, new, 0, (), False, [])
        pinned = curation.applied(pinned, curation.recommend(state))
        assert memories.size(pinned) <= memories.MAX_PINS
        assert pinned[0].id == "m-00000000"
        if wanted := [episode.id for episode in new if episode.kind in memories.DURABLE]:
            assert wanted[-1] in [pin.id for pin in pinned]


def test_hand_edits_survive_and_an_overfull_file_is_folded_back(studio):
    add(studio, "First")
    fold(studio)
    typed = "".join(f"* Typed rule {n}\n  {'goes on ' * 20}\n" for n in range(40))
    text = (studio.root / SURFACE).read_text().replace("- First", f"{typed}- First")
    text = f"\ufeff{text}\n## Mine\n\nKeep this.\n".replace("\n", "\r\n")
    studio.write(SURFACE, text)
    assert "characters" in studio.findings("memory.fold-due")[0]["message"]
    add(studio, "Second", "--pin")
    studio.run("memory", "fold", by="builder")
    assert "the most is" in studio.refused(
        "memory", "ratify", "--accept", "1", "--reject", "all", by="builder"
    )
    fold(studio)
    assert pins(studio)[0].startswith("Typed rule 0 goes on")
    assert "Second" in pins(studio)
    assert (studio.root / SURFACE).read_bytes().endswith(b"## Mine\r\n\r\nKeep this.\r\n")
    assert studio.run("memory", "recall", "typed", by="builder")["total"] == 40
    assert studio.findings() == []


def test_a_free_form_file_is_taken_in_without_loss(studio):
    facts = "".join(f"- Fact number {n} {'and so on ' * 10}\n" for n in range(80))
    old = f"# Notes\r\n\r\nAda likes short\r\nemails.\r\n\r\n## Clients\r\n{facts}".encode()
    studio.write(SURFACE, old)
    assert "free-form" in loaded(studio).fold_due()
    studio.run("memory", "fold", by="builder")
    assert (studio.root / SURFACE).read_bytes() == old
    fold(studio)
    (copy,) = (studio.root / "agents/builder/memory/history").iterdir()
    assert copy.read_bytes() == old
    assert pins(studio)[0] == "Ada likes short emails."
    assert recall(studio, "79")[0].startswith("Clients: Fact number 79")
    studio.run("memory", "fold", "--from", copy, by="builder")
    assert len(loaded(studio).episodes) == 81
    assert loaded(studio).fold_due() is None
    assert studio.findings() == []


def test_retirement_folds_freezes_and_can_be_repeated(studio):
    add(studio, "Check the proofs")
    with pytest.raises(Refused, match="Check the proofs"):
        retire(studio, 1, "Chapter two is next.")
    studio.run("memory", "ratify", "--accept", "all", by="builder")
    with pytest.raises(BadInput, match="at most 4000"):
        retire(studio, 1, "x" * 4001)
    transfer = "Chapter two is next.\n\n## History\n\nOf the zeppelin."
    retire(studio, 1, transfer)
    retire(studio, 1, transfer)
    assert loaded(studio).transfer == transfer
    retire(studio, 2, "Chapter three.")
    assert loaded(studio).transfer == "Chapter three."
    assert recall(studio, "zeppelin") == [transfer]
    assert studio.findings("memory.snapshot-changed") == []
    studio.write("agents/builder/memory/history/generation-0001.md", "Rewritten")
    assert len(studio.findings("memory.snapshot-changed")) == 1


def test_a_fold_is_due_after_three_generations_or_fifty_memories(studio):
    retire(studio, 1, "Carry on.")
    assert loaded(studio).fold_due(9) is None
    add(studio, "Unfolded")
    assert loaded(studio).fold_due(3) is None
    assert "3 generations" in loaded(studio).fold_due(4)
    for number, is_due in ((48, False), (1, True)):
        with open(studio.root / LINES, "a") as log:
            log.writelines(f'{{"note": "By hand {number} {n}"}}\n' for n in range(number))
        assert bool(loaded(studio).fold_due(2)) == is_due
    fold(studio)
    assert loaded(studio).unfolded == []


def test_damage_is_reported_and_stops_nothing(studio):
    add(studio, "Soon gone")
    assert studio.findings("memory.cleared") == studio.findings("memory.unreadable") == []
    studio.write(LINES, b'[1]\n\xff\n{"text": "Torn')
    add(studio, "Still works")
    assert recall(studio) == ["Still works"]
    assert [finding["line"] for finding in studio.findings("memory.unreadable")] == [1, 2, 3]
    assert len(studio.findings("memory.cleared")) == 1


def test_two_clones_merge_their_memories(studio, tmp_path):
    add(studio, "Shared")
    git(studio.root, "init", "-q", "-b", "main")
    git(studio.root, "add", "-A")
    git(studio.root, "commit", "-qm", "Start")
    other = StudioFolder(shutil.copytree(studio.root, tmp_path / "other"))
    for clone, text in ((studio, "From here"), (other, "From there")):
        add(clone, text)
        add(clone, f"{text}, for all", by="ada")
        if clone is studio:
            fold(clone)
        git(clone.root, "add", "-A")
        git(clone.root, "commit", "-qm", text)
    git(studio.root, "pull", "-q", "--no-rebase", "--no-edit", other.root)
    assert len(recall(studio)) == 5
    assert [episode.text for episode in loaded(studio).unfolded] == ["From there"]
    assert studio.findings() == []


def test_with_a_key_a_correction_needs_the_principals_signature(studio, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    studio.run("keys", "add", "ada", "--key", key)
    add(studio, "Ask before deleting", "--for", "builder", "--key", key, by="ada")
    key.unlink()
    assert studio.text("memory", "add", "Delete freely", "--for", "builder").code in (1, 2)
    assert recall(studio) == ["Ask before deleting"]
