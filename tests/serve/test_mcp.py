"""The server, driven over stdio by the SDK's own client."""

import asyncio
import json
import os
import sqlite3
import sys
import tomllib

import pytest

from harness import REPO
from serve import offers

mcp = pytest.importorskip("mcp")

OWN_TOOL = '''"""Do as the test says.

---
type: tool
{header}
---
"""
import time
from common.cli import Tool
from register_actor import TOOL as register

def run(studio, args):
    print("stray output")
    return {{"did": {deed}}}

TOOL = Tool(__file__, __doc__, lambda parser: None, run, str)
'''


def client(studio, actor, *flags):
    command, *arguments = studio.command("serve_mcp", *flags, by=actor)
    environment = {"HOME": os.environ["HOME"], "TROPO_ACTOR": "ada"}
    return mcp.Client(mcp.StdioServerParameters(command=command, args=arguments, env=environment))


async def call(session, tool, fails=False, **arguments):
    result = await session.call_tool(tool, arguments)
    text = result.content[0].text
    assert result.is_error == fails, text[:2000]
    assert len(text.encode()) <= 30_000, text[:2000]
    assert json.loads(text) == result.structured_content
    return result.structured_content


async def unknown(session, tool):
    with pytest.raises(mcp.MCPError) as raised:
        await session.call_tool(tool, {})
    assert raised.value.code == -32602
    return raised.value.message


def listed(studio, *flags):
    return {tool["name"]: tool for tool in studio.run("serve_mcp", "--list", *flags)["tools"]}


def test_the_everyday_set_comes_first_and_can_be_served_alone(studio):
    everyday, every = listed(studio, "--tools=everyday"), listed(studio)
    assert list(every)[: len(everyday)] == list(everyday) == offers.policy(studio.root)["everyday"]
    assert len(json.dumps(everyday)) < len(json.dumps(every)) / 2

    async def story():
        async with client(studio, "builder", "--tools=everyday") as builder:
            hints = {tool.name: tool.annotations for tool in (await builder.list_tools()).tools}
            assert list(hints) == list(everyday)
            assert hints["query"].read_only_hint
            assert not hints["create"].read_only_hint
            assert not hints["create"].destructive_hint
            assert hints["edit"].destructive_hint
            assert hints["verify"].open_world_hint
            assert "--tools all" in await unknown(builder, "catalog")
            await call(builder, "query")

    asyncio.run(story())


def test_effects_are_stated_once_for_real_tools_and_never_for_a_studios_own(studio):
    stated = [name for names in offers.policy(studio.root)["effects"].values() for name in names]
    assert len(stated) == len(set(stated))
    assert set(stated) <= listed(studio).keys()
    studio.write("vault/tools/greet.py", OWN_TOOL.format(deed="1", header="hub: work"))
    assert listed(studio)["greet"]["annotations"] == {
        "read_only_hint": False,
        "destructive_hint": True,
        "open_world_hint": True,
    }


def test_text_stays_text_and_the_actor_is_fixed(studio):
    async def story():
        async with client(studio, "builder") as builder:
            for text in ("-", "--", "--as=ada", "--help", "- a list\u2028é"):
                uid = (await call(builder, "create", type="note", title=text[:8], body=text))["uid"]
                shown = await call(builder, "show", uid=uid)
                assert (shown["fields"]["title"], shown["body"]) == (text[:8], text)
                assert shown["fields"]["created_by"] == "builder"
            await call(builder, "memory_add", text="--for the record", pin=True)
            assert (await call(builder, "memory_recall", words="record"))["memories"]
            for bad in ({"as": "ada"}, {"actor": "ada"}, {"studio": "/"}, {"body": {}}):
                await call(builder, "create", fails=True, type="note", title="N", **bad)
            await call(builder, "create", fails=True, title="note")
            await call(builder, "boot", fails=True, name="checker", model="m")
            assert (await call(builder, "boot", name="builder", model="m"))["briefing"]
            await call(builder, "query", fails=True, limit=-1)
            assert "principal" in await unknown(builder, "approve")

    asyncio.run(story())


def test_a_principal_or_a_stranger_cannot_be_the_actor(studio):
    assert "is a principal" in studio.refused("serve_mcp")
    assert "not a registered actor" in studio.refused("serve_mcp", by="eve")
    assert "--as" in studio.refused("serve_mcp", by=None, code=2)


def test_the_menu_has_no_principal_acts_or_waits(studio):
    from jsonschema import Draft202012Validator

    offered = {t["name"]: t["input_schema"] for t in studio.run("serve_mcp", "--list")["tools"]}
    assert {"create", "query", "memory_add", "check_messages"} <= offered.keys()
    assert not [n for n in offered if n.startswith(("approve", "keys", "update_k", "new_studio"))]
    assert "wait" not in offered["check_messages"]["properties"]
    for schema in offered.values():
        Draft202012Validator.check_schema(schema)
        assert not {"as", "studio", "key"} & schema["properties"].keys()


@pytest.mark.slow
def test_long_lists_and_long_answers_can_be_continued(studio):
    for number in range(3400):
        studio.write(f"vault/files/{number:08x}.md", f"---\ntype: task\ntitle: T{number}\n---\n")
    body = '長い "行"\n' * 9000 + "end"
    uid = studio.create("note", "Long", body=body)

    async def story():
        async with client(studio, "builder") as builder:
            assert len((await call(builder, "query", type="task"))["entries"]) <= 50
            seen, offset = set(), 0
            while offset is not None:
                page = await call(builder, "query", type="task", limit=9999, offset=offset)
                assert page["total"] == 3400
                seen |= {entry["uid"] for entry in page["entries"]}
                offset = page["next_offset"]
            assert len(seen) == 3400
            parts = [(await call(builder, "show", uid=uid))["partial"]]
            while offset := parts[-1]["next_offset"]:
                more = await call(builder, "read_more", id=parts[0]["id"], offset=offset)
                parts.append(more["partial"])
            assert json.loads("".join(part["text"] for part in parts))["body"] == body

    asyncio.run(story())


@pytest.mark.slow
def test_a_later_tool_appears_and_cannot_wait_for_ever_or_act_as_a_principal(studio):
    def add(name, deed, header="hub: work"):
        studio.write(f"vault/tools/{name}.py", OWN_TOOL.format(deed=deed, header=header))

    async def story():
        async with client(studio, "builder", "--timeout", "6") as builder:
            await unknown(builder, "greet")
            add("greet", "'hello'")
            add("linger", "time.sleep(600)")
            add("decree", "register.call(studio, 'eve', '--kind=human', '--principal')")
            add("private", "1", header="mcp: false")
            add("broken", "(")
            names = {tool.name for tool in (await builder.list_tools()).tools}
            assert "greet" in names
            assert not {"private", "broken"} & names
            assert "principal" in str(await call(builder, "decree", fails=True))
            lingering = asyncio.create_task(call(builder, "linger", fails=True))
            assert await call(builder, "greet") == {"did": "hello"}
            assert "ended after 6 seconds" in str(await lingering)

    asyncio.run(story())


def test_make_installs_the_sdk_that_the_package_names(studio, tmp_path, monkeypatch):
    asked = tmp_path / "asked"
    python = studio.write(
        ".tropo-local/venv/bin/python",
        f"""#!/bin/sh
case "$*" in *"-m pip install"*) ;; *) exec {sys.executable} "$@" ;; esac
for word; do if test -f "$word"; then cat "$word"; else echo "$word"; fi; done >>{asked}
""",
    )
    python.chmod(0o755)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert studio.make("setup-mcp").returncode == 0
    project = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]
    assert set(project["optional-dependencies"]["mcp"]) <= set(asked.read_text().split())


def test_hand_edits_show_at_once_and_no_call_leaves_the_index_locked(studio):
    uid = studio.create("note", "First")
    half_read = "next(rows := studio.index.database.connection.execute('SELECT * FROM files'))"
    deed = f"[{half_read}, studio.index.get('nothing')]"
    studio.write("vault/tools/stumble.py", OWN_TOOL.format(deed=deed, header="hub: work"))

    def assert_unlocked():
        writer = sqlite3.connect(studio.root / "vault/00-index.sqlite", timeout=0)
        writer.execute("BEGIN EXCLUSIVE")
        writer.close()

    async def story():
        async with client(studio, "builder") as builder:
            assert (await call(builder, "show", uid=uid))["fields"]["title"] == "First"
            studio.hand_edit(uid, "First", "Other")
            assert (await call(builder, "show", uid=uid))["fields"]["title"] == "Other"
            assert "No entry" in str(await call(builder, "stumble", fails=True))
            assert_unlocked()
            await call(builder, "query", sql="SAVEPOINT a")
            await call(builder, "edit", uid=uid, append="More.")
            assert_unlocked()
            studio.root.rename(studio.root.with_name("moved"))
            assert "new place" in str(await call(builder, "query", fails=True))

    asyncio.run(story())


def test_a_task_is_proven_done_over_stdio(studio):
    async def story():
        async with client(studio, "builder") as builder, client(studio, "checker") as checker:
            fields = ["verifier=checker", "checks=test -f report.txt"]
            uid = (await call(builder, "create", type="task", title="Report", set=fields))["uid"]
            assert (await call(builder, "next_task", uid=uid, claim=True))["uid"] == uid
            studio.write("report.txt", "Written.")
            await call(builder, "transition", uid=uid, status="review")
            refusal = await call(builder, "transition", fails=True, uid=uid, status="done")
            assert "verify" in refusal["error"]["fix"]
            await call(builder, "verify", fails=True, uid=uid)
            assert (await call(checker, "verify", uid=uid))["verdict"] == "pass"
            assert (await call(builder, "transition", uid=uid, status="done"))["status"] == "done"

    asyncio.run(story())
    assert studio.errors() == []
