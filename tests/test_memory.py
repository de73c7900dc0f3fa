import json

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
