"""Input that tests share: awkward frontmatter, and sources for `import_work` and `ingest`."""

import json

GATED_TYPE = "---\nextends: task\nlifecycle: {gates: {done: [verified]}}\n---\n"
AWKWARD = [
    *("500000 m", "no", "00123456", "1234e567", "1.10", "12:30", "null", "~", "", " padded "),
    *("Fix PR #762", "a: b", "@ada", "[x]", "{y}", "it's", '"quoted"', "back\\slash", "- dash"),
    *("two\nlines", "tab\there", "日本語", "😀", "\x7f\x85\u2028", "---", "*star", "2026-02-30"),
]
STANZAS = [
    "{k}: plain words\n",
    "{k}:   'single'   # why\n",
    '{k}: "double"\n',
    "{k}:\n",
    "{k}: [a, 'b',  c]  # flow\n",
    "{k}:\n  - one  # first\n  # between\n  - two\n",
    "{k}:\n- flush\n- left\n",
    "{k}: |\n  kept\n  lines\n",
    "{k}: >-\n  folded\n  lines\n",
    "{k}:\n  inner: 1\n  deeper:\n    - x\n",
    "{k}: {{a: 1}}\n",
    "{k}: Fix: unquoted\n",
    "{k}: café 😀\n",
    "{k}: runs on\n  to here\n",
]


def write_tree(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


BACKLOG = {
    "backlog/config.yml": 'project_name: "Bakery"\ntask_prefix: "bake"\n',
    "backlog/tasks/readme.md": "Tasks live here.\n",
    "backlog/tasks/bake-1 - Order-flour.md": """---
id: BAKE-1
title: Order flour
status: Done
assignee: ['@miller', '@porter']
created_date: '2026-03-01 09:30'
updated_date: '2026-03-02 10:00'
labels: [supplies]
dependencies: []
milestone: m-1
priority: high
sack_size: 00250
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
Stoneground rye.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 Ten sacks arrive
- [ ] #2 The invoice is filed
<!-- AC:END -->

## Comments

<!-- COMMENTS:BEGIN -->
author: @miller
created: 2026-03-01 11:00
---
The mill is shut on Monday.
---
<!-- COMMENTS:END -->
""",
    "backlog/tasks/bake-1.01 - Bake.md": "\ufeff---\r\nid: BAKE-1.01\r\ntitle: Bake\r\n"
    "Status: In Progress\r\ndependencies: [task-1, BAKE-99]\r\nparent_task_id: bake-1\r\n---\r\n",
    "backlog/tasks/bake-3 - Broken.md": "---\nid: BAKE-3\nlabels: [a, b\n---\n",
    "backlog/archive/tasks/bake-4 - Old.md": "---\nid: BAKE-4\ntitle: Old\nstatus: Proving\n---\n",
    "backlog/drafts/draft-1 - Buns.md": "---\nid: DRAFT-1\ntitle: Buns\nstatus: To Do\n---\n",
    "backlog/milestones/m-1 - Opening.md": "---\nid: m-1\ntitle: Opening\n---\n",
    "backlog/decisions/decision-1 - Rye.md": "---\nid: decision-1\ntitle: Rye only\n"
    "date: '2026-02-01'\nstatus: accepted\n---\nNo wheat.\n",
}

BEADS = (
    jsonl(
        {"id": "kiln-1", "title": "Rebuild the kiln", "issue_type": "epic", "status": "open"},
        {
            "id": "kiln-2",
            "title": "Buy bricks: 400 #firing",
            "description": "Dense ones.",
            "notes": "Ask for seconds.",
            "acceptance_criteria": "- [ ] Delivered\n- Stacked",
            "status": "closed",
            "priority": 0,
            "assignee": "yard/mason",
            "labels": ["buying"],
            "created_at": "2026-01-05T08:00:00Z",
            "estimated_minutes": 90,
            "comments": [{"author": "mason", "text": "On the way.", "created_at": "2026-01-06"}],
            "dependencies": [{"depends_on_id": "kiln-1", "type": "parent-child"}],
        },
        {
            "id": "kiln-3",
            "title": "Lay the arch",
            "status": "open",
            "dependencies": [
                {"depends_on_id": "kiln-2", "type": "blocks"},
                {"depends_on_id": "kiln-1", "type": "discovered-from"},
            ],
        },
        {"id": "kiln-4", "title": "Gone", "status": "tombstone"},
        ["not", "an", "issue"],
    )
    + "<<<<<<< HEAD\n"
)

NOTES = {
    ".obsidian/app.json": "{}",
    "INBOX.md": "Ring the printer about [[Almanac]]. #phone\n",
    "projects/almanac/brief.md": "---\nautonomy: open\nrepo: ~/almanac\nstart: make serve\n---\n"
    "# Almanac\n\nSee [[tides|the tide tables]], ![[moon.png]] and [[Nowhere]].\n"
    "`[[tides]]` is how to link.\n",
    "projects/almanac/tasks/proofread.md": "---\nid: ALM-2\nstatus: doing\n"
    "depends_on: [[typeset]]\nchecks: [make proofs]\napproved_by: ada\n---\n# Proofread\n",
    "projects/almanac/tasks/typeset.md": "---\nid: ALM-1\nstatus: done\ndue: soon\n---\n"
    "# Typeset\n",
    "projects/almanac/docs/tides.md": "Back to [the brief](../brief.md#top).\n",
    "images/moon.png": b"\x89PNG moon",
    "images/unused.png": b"\x89PNG unused",
    "latin.md": b"caf\xe9\n",
}

ORG_OS = {
    "federation.yaml": 'version: "3.0"\nidentity:\n  name: Seed Library\n',
    "SOUL.md": "# Soul\n\nSeeds for all.\n",
    "HEARTBEAT.md": "# Heartbeat\n\n## Active Tasks\n\n- [ ] Dry the beans\n- [x] Label jars\n"
    "- [ ] _(Add tasks)_\n\n## Reminders\n\n- [ ] Water weekly\n",
    "data/members.yaml": 'schema_version: "2.0"\nmembers:\n'
    "  - {id: m1, name: Keeper, role: principal, joined: 2026-01-01}\n",
    "data/projects.yaml": "projects:\n  - {id: swap, name: Spring swap, status: Develop}\n",
    "data/events.yaml": "events:\n  - {id: e1, title: Swap day, related_project: swap}\n",
    "data/sources.yaml": "sources:\n  - {id: blog, name: Our blog, type: blog, status: active,\n"
    "     url: 'https://blog.example', sync_method: rss}\n",
    "data/governance.yaml": "governance:\n  model: assembly\n  decisions:\n"
    "    - {id: g1, title: Lend for free, status: ratified, summary: No fees.}\n",
    "data/ideas.yaml": 'schema_version: "2.0"\nideas: []\n',
    "skills/sowing/SKILL.md": "---\nname: sowing\n---\nSow thinly.\n",
}

TROPO = {
    ".tropo/version.md": "1.88.0\n",
    "vault/00-index.jsonl": "{}\n",
    "vault/files/00123456.md": "---\nuid: 00123456\ntype: project\ntitle: Atlas\nstatus: build\n"
    "owner: scout\ncreated: 2026-01-01\nautonomy: open\n---\n# Atlas\n\n"
    "<!-- nav-block:start -->\nold trail\n<!-- nav-block:end -->\n\nMaps of the coast.\n",
    "vault/files/aaaa0001.md": "---\nuid: aaaa0001\ntype: task\ntitle: Survey\nstatus: closed\n"
    "member_of:\n  - 00123456  # Atlas\nrefs: [dddd0001]\napprover: bbbb0001\n---\n"
    "For [Atlas](00123456.md).\n",
    "vault/files/aaaa0002.md": "---\nuid: aaaa0002\ntype: task\ntitle: Gild\nstatus: closed\n"
    "resolution: rejected\n---\n",
    "vault/files/bbbb0001.md": "---\nuid: bbbb0001\ntype: principal\ntitle: Chief\nname: chief\n"
    "principal_class: human\n---\n",
    "vault/agents/cccc0001.md": "---\nuid: cccc0001\ntype: agent\ntitle: Scout\nagent: scout\n"
    "status: ACTIVE\n---\n## §Charter\n\nWalks the shore.\n",
    "vault/events/00-events.jsonl": jsonl({"id": "00000001", "type": "tropo.message.sent"}),
    "agents/scout/lineage.jsonl": jsonl({"t": "born", "gen": "S1"}),
    "agents/scout/.tropo-capsule/memory/agent-memory.md": "## §Top-of-Mind\n\nMind the tide.\n",
    "agents/scout/.tropo-capsule/memory/agent-memories.jsonl": jsonl(
        {"ts": "2026-02-01T10:00:00Z", "generation": "S1", "kind": "lesson", "note": "Fog lifts."}
    ),
    "recycle/agent-deletions/2026-02-02/dddd0001.md": "---\nuid: dddd0001\ntype: note\n"
    "title: Wrong bay\n---\nNot this one.\n",
}

PAGE = """<!doctype html><html><head><meta charset="iso-8859-1"><title>Café hours</title>
<meta name="author" content="The cook"><script>track()</script></head><body>
<nav><a href="/">Home</a></nav><main><h1>Hours</h1><p>Open <b>daily</b>. &lt;script&gt; is text.
<a href="menu.html">Menu</a> <a href="javascript:go()">Go</a></p></main><footer>Small print</footer>
</body></html>""".encode("latin-1")

FEED = """<?xml version="1.0"?>
<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd"><channel>
<title>Hedgerow</title>
<item><guid>ep-1</guid><title>Hazel &amp; hawthorn</title><link>https://hedge.example/1</link>
<pubDate>Mon, 02 Mar 2026 08:00:00 GMT</pubDate><itunes:duration>31:05</itunes:duration>
<enclosure url="https://hedge.example/1.mp3" type="audio/mpeg" length="1"/>
<description><![CDATA[<p>How to <em>lay</em> a hedge.</p>]]></description></item>
<item><guid>ep-2</guid><title>Blackthorn</title><description>Sloes.</description></item>
</channel></rss>"""

VTT = """WEBVTT

00:00:01.000 --> 00:00:03.000
<v Host>Welcome

00:00:03.000 --> 00:00:05.000
<v Host>to the show.

00:00:05.000 --> 00:00:08.000
<v Guest>Thank you.
"""

SRT = "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\nGood morning.\r\n"

NOTION = {
    f"Handbook {'a' * 32}.md": f"# Handbook\n\nSee [Leave](Handbook/Leave%20{'b' * 32}.md).\n",
    f"Handbook/Leave {'b' * 32}.md": "# Leave\n\nThirty days.\n",
    f"Handbook/Tools {'c' * 32}.csv": "Name\nSaw\n",
    f"Handbook/Tools {'c' * 32}_all.csv": '\ufeffName,Note\nSaw,"sharp | new"\n',
    "Handbook/photo.png": b"png",
}
