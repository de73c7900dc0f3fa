"""What is judged in the app is shown whole, and a colleague's link shows no more than that."""

from code_project import Project
from formats import unified_diff
from harness import git


def item(studio, uid):
    return studio.run("dashboard", "--piece", f"review/{uid}")["piece"]


def texts(file):
    pieces = (line[3] for line in file["lines"] if not str(line[3]).startswith("@@"))
    return [each if isinstance(each, str) else "".join(text for _, text in each) for each in pieces]


def test_a_diff_shows_what_a_page_would_not_draw(studio, home, monkeypatch):
    before = {"ends.txt": "a\n", "last.txt": "a\n", "gap.txt": "a\n\nb\n", "dos.txt": "a\r\nz"}
    project = Project(studio, home, monkeypatch, before)
    git(project.repo, "config", "diff.suppressBlankEmpty", "true")
    task = project.claim("true")
    after = {"ends.txt": "a\r\n", "last.txt": "a", "gap.txt": "a\n\nc\n", "dos.txt": "b\r\nz"}
    project.change({**after, "x.js": "// é\u2028run(\u3164)\n", "a\u200b.txt": "a\n"})
    (project.repo / "x.js").chmod(0o755)
    project.hand_in(task)
    files = {file["path"]: file for file in item(studio, task)["diff"]["files"]}
    assert texts(files["x.js"]) == ["// é⟨U+2028⟩run(⟨U+3164⟩)"]
    assert files["x.js"]["facts"] == ["new", "new file mode 100755"]
    assert texts(files["ends.txt"]) == ["a", "a⟨U+000D⟩"]
    assert texts(files["dos.txt"])[:3] == ["a", "b", "z"]
    assert texts(files["last.txt"])[-1].startswith("\\ ")
    assert list(files["gap.txt"]["lines"][-1][:3]) == ["+", 0, 3]
    assert "named a⟨U+200B⟩.txt" in files["a\u200b.txt"]["facts"]


def test_a_long_file_pushes_no_other_out_of_a_diff():
    def section(name, lines):
        return f"diff --git a/{name} b/{name}\n@@ -0,0 +1,{lines} @@\n" + "+text\n" * lines

    whole = section("a", 5000) + section("b", 3) + section("c", 900)
    assert unified_diff.within(whole, len(whole)) == whole
    for most in (0, 1000):
        assert [f.path for f in unified_diff.files(unified_diff.within(whole, most))] == [*"abc"]
    cut = unified_diff.within(whole, 1000)
    long, short, _ = unified_diff.files(cut)
    assert len(cut) < 1100
    assert [line.text for line in short.lines[1:]] == ["text"] * 3
    assert long.lines[-1].text.endswith(f"not shown: {5002 - len(long.lines):,}")


def test_review_shows_the_text_that_markdown_hides(studio):
    plain = "# Tea\n\n1. Use [tea](https://example.org/a_b) &amp; *milk*.\n\n```sh\nbrew\n```\n"
    hidden = '\n<!-- and gin -->\n\n[note]: https://example.org "and rum"\n'
    shown, whole = (
        item(studio, studio.run("create", "decision", "Tea", "--body", body)["uid"])[
            "decision_html"
        ]
        for body in (plain, plain + hidden)
    )
    assert "drawn above" not in shown
    assert "&lt;!-- and gin --&gt;" in whole
    assert "and rum" in whole


def test_a_colleague_neither_sees_a_checkout_nor_steers_what_runs(studio, serve, home, monkeypatch):
    studio.run("register_actor", "bob", "--kind", "human")
    project = Project(studio, home, monkeypatch, test_command="make test")
    elsewhere = studio.create("project", "Elsewhere")
    app = serve()
    token, homed = app.let_in("bob"), f"member_of={project.uid}"
    task = app.run("create", token, type="task", title="Mine", set=[homed])["uid"]
    assert studio.fields(task)["checks"] == ["make test"]
    app.run("transition", token, uid=task, status="active")
    loose = app.run("create", token, type="task", title="Loose")["uid"]
    for status in ("active", "review"):
        app.run("transition", token, uid=loose, status=status)
    studio.run("edit", loose, "--set", homed)
    project.change({"calc.sh": "unfinished work of the owner's\n"})
    for name, arguments in (
        ("create", {"type": "task", "title": "T", "set": [homed, "checks=true"]}),
        ("transition", {"uid": task, "status": "review"}),
        ("transition", {"uid": loose, "status": "review"}),
        ("edit", {"uid": task, "set": ["status=review"]}),
        ("edit", {"uid": task, "set": [f"member_of={elsewhere}"]}),
        ("edit", {"uid": project.uid, "set": [f"member_of={elsewhere}"]}),
        ("edit", {"uid": project.uid, "set": ["state=archived"]}),
    ):
        reply = app.call(name, token, **arguments)
        assert reply.status == 409, arguments
        assert "In the app, only a principal" in reply.body["error"]["message"], arguments
    assert not any(project.evidence(uid)["diff"] for uid in (task, loose))
