"""Who may act."""

import pytest


def test_an_agent_acts_by_name_alias_or_party_uid_and_never_by_root(studio):
    scout = studio.run("register_actor", "scout", "--kind", "agent", "--alias", "Ranger Rick")
    for name in ("SCOUT", "ranger rick", scout["party_uid"]):
        assert studio.fields(studio.create("note", "N", by=name))["created_by"] == "scout"
    assert scout["party_uid"] in studio.refused("create", "note", "N", by=scout["root_uid"])


@pytest.mark.parametrize(
    ("name", "code"), [("Builder", 1), ("../up", 2), ("deadbeef", 2), ("a b", 2)]
)
def test_a_taken_or_unusable_name_is_refused(studio, name, code):
    assert name in studio.refused("register_actor", name, "--kind", "agent", code=code)


def test_a_tombstone_resolves_and_cannot_act(studio):
    assert "principal" in studio.refused(
        "register_actor", "builder", "--superseded-by", "checker", by="checker"
    )
    assert "only principal" in studio.refused("register_actor", "ada", "--superseded-by", "checker")
    uid = studio.run("register_actor", "builder", "--superseded-by", "checker")["party_uid"]
    assert studio.fields(uid)["status"] == "superseded"
    assert "Use checker" in studio.refused("create", "note", "N", by="builder")
    studio.hand_edit(uid, "status: superseded", "status: active")
    assert "superseded" in studio.refused("create", "note", "N", by="builder")


def test_only_a_principal_makes_a_principal(studio):
    arguments = ("register_actor", "eve", "--kind", "human")
    assert "Only a principal" in studio.refused(*arguments, "--principal", by="builder")
    assert studio.run(*arguments, by="builder")["principal"] is False
    assert studio.run("register_actor", "bo", "--kind", "human", "--principal")["principal"] is True


def test_an_alias_cannot_take_another_name(studio):
    uid = studio.run("register_actor", "scout", "--kind", "agent")["party_uid"]
    assert "already means ada" in studio.refused("edit", uid, "--add", "aliases=Ada", by="scout")
    assert "Only scout" in studio.refused("edit", uid, "--add", "aliases=x", by="builder")
    assert studio.findings("actor.shared-name") == []
    studio.hand_edit(uid, "name:", "aliases: ada\nname:")
    assert len(studio.findings("actor.shared-name")) == 1


def test_an_actor_whose_entry_is_gone_cannot_act(studio):
    uid = studio.run("register_actor", "bo", "--kind", "human")["party_uid"]
    assert studio.findings("actor.missing-entry") == []
    studio.file(uid).unlink()
    assert uid in studio.refused("create", "note", "N", by="bo")
    assert len(studio.findings("actor.missing-entry")) == 1
