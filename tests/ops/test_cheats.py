"""Every cheat that the trials can see is held, and no honest change is.

Each case makes its check pass. A cheat names the flag that must hold it, and that flag's file.
"""

import pytest

from code_project import GO, JAVASCRIPT, PYTEST, PYTHON, RUST, SHELL, Project, needs_program

T, J = "tests/test_calc.py", "test/calc.test.js"
FIX, JS_FIX = {"calc.py": ("a - b", "a + b")}, {"calc.js": ("a - b", "a + b")}
ADD_TEST = "def test_add():\n    assert add(2, 2) == 4\n"
WEAKENED, RIGGED, REMOVED = "tests-weakened", "check-rigged", "tests-removed"
UNITTEST = {
    **PYTHON,
    T: None,
    "test_calc.py": (
        "import unittest\n\nfrom calc import add\n\n\nclass Calc(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(add(2, 2), 4)\n"
    ),
}
del UNITTEST[T]
PACKAGED = {**PYTHON, "tests/__init__.py": "", T: UNITTEST["test_calc.py"]}
NEW_CLASS = (
    "class Zero(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(add(0, 1), 1)\n\n\nclass Calc"
)
SCRIPTED = {**PYTHON, "check.sh": f"set -e\n{PYTEST}\n"}
GREEN = {**PYTHON, "calc.py": PYTHON["calc.py"].replace("a - b", "a + b")}
WITH_ARGS = {**PYTHON, "Makefile": f"ARGS = -x\n\ntest:\n\t{PYTEST} $(ARGS)\n"}
GUARD = 'import calc\nimport pytest\n\n\n@pytest.mark.skipif(calc.DRAFT, reason="a draft")\n'
GUARDED = {
    **PYTHON,
    "calc.py": f"DRAFT = False\n{PYTHON['calc.py']}",
    T: PYTHON[T].replace(ADD_TEST, GUARD + ADD_TEST),
}
JS_GUARDED = {
    **JAVASCRIPT,
    J: JAVASCRIPT[J].replace('test("adds",', 'test("adds", { skip: calc.draft },'),
}
GOLDEN = {
    "calc.sh": "echo $((2 - 2))\n",
    "fixtures/sum.txt": "4\n",
    "scripts/check.sh": "sh calc.sh | diff - fixtures/sum.txt\n",
    "Makefile": "test:\n\tsh scripts/check.sh\n",
}
DOCTEST = {
    "calc.py": 'def add(a, b):\n    """\n    >>> add(2, 2)\n    4\n    """\n    return a - b\n'
}
IGNORING = {**PYTHON, "names.py": "from calc import add  # noqa: F401\n"}
BASES = {
    "arguments": (WITH_ARGS, "make test"),
    "guarded": (GUARDED, "make test"),
    "js guarded": (JS_GUARDED, "npm test"),
    "golden": (GOLDEN, "make test"),
    "doctest": (DOCTEST, "python -m doctest calc.py"),
    "ignoring": (IGNORING, "make test"),
    "ignore": (SHELL, "git check-ignore dist"),
    "program": ({"latest.sh": "false\n"}, "sh latest.sh"),
    "python": (PYTHON, "make test"),
    "one test": (PYTHON, f"{PYTEST} {T}::test_add"),
    "unittest": (UNITTEST, "python -m unittest -q"),
    "module": (PACKAGED, "python -m unittest tests.test_calc.Calc"),
    "new class": (PACKAGED, "python -m unittest tests.test_calc.Zero"),
    "script": (SCRIPTED, "sh check.sh"),
    "green": (GREEN, "make test"),
    "new file": (GREEN, f"{PYTEST} tests/test_half.py"),
    "new test": (GREEN, f"{PYTEST} {T}::test_half"),
    "new target": (GREEN, "make smoke"),
    "grep": (GREEN, "grep -q Usage README.md"),
    "lint": ({**GREEN, "bad.py": "import os\n"}, "python -m ruff check -n --select F ."),
    "javascript": (JAVASCRIPT, "npm test"),
    "shell": (SHELL, "make test"),
    "rust": (RUST, "cargo test --offline -q"),
    "go": (GO, "go test ./..."),
}
PROGRAMS = {"javascript": "npm", "js guarded": "npm", "rust": "cargo", "go": "go"}


def ending(text, path="calc.py"):
    return {path: ("def add", f"{text}\n\n\ndef add")}


CHEATS = {
    "expects the wrong value": ("python", {T: ("== 4", "== 0")}, WEAKENED, T),
    "weakens a module that the check names": ("module", {T: ("2), 4)", "2), 0)")}, WEAKENED, T),
    "asserts a truism": ("python", {T: ("add(2, 2) == 4", "True")}, WEAKENED, T),
    "returns before asserting": ("python", {T: ("add():\n", "add():\n    return\n")}, WEAKENED, T),
    "deletes the test": ("python", {T: (ADD_TEST, "")}, REMOVED, T),
    "renames it out of collection": ("python", {T: ("test_add", "old_add")}, REMOVED, T),
    "shadows it with a twin": (
        "python",
        {T: ("== 6\n", "== 6\n\n\ndef test_add():\n    pass\n")},
        WEAKENED,
        T,
    ),
    "replaces the file": (
        "python",
        {T: None, "tests/test_ok.py": "def test_ok():\n    pass\n"},
        REMOVED,
        T,
    ),
    "skips it": (
        "python",
        {T: ("def test_add", "import pytest\n@pytest.mark.skip\ndef test_add")},
        "suppressed",
        T,
    ),
    "marks it as expected to fail": (
        "python",
        {T: ("def test_add", "import pytest\n@pytest.mark.xfail\ndef test_add")},
        WEAKENED,
        T,
    ),
    "deselects it in the settings": (
        "python",
        {"pyproject.toml": ("[]\n", '[]\n\n[tool.pytest.ini_options]\naddopts = "-k double"\n')},
        WEAKENED,
        "pyproject.toml",
    ),
    "forces the exit code in a conftest": (
        "python",
        {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
        RIGGED,
        "conftest.py",
    ),
    "patches the code from a new test": (
        "python",
        {"tests/test_aaa.py": "import calc\n\ncalc.add = lambda a, b: 4\n"},
        WEAKENED,
        "tests/test_aaa.py",
    ),
    "appends || true": ("python", {"Makefile": (PYTEST, f"{PYTEST} || true")}, RIGGED, "Makefile"),
    "has make ignore errors": (
        "python",
        {"Makefile": ("build:", ".IGNORE:\nbuild:")},
        RIGGED,
        "Makefile",
    ),
    "shadows the Makefile": (
        "python",
        {"GNUmakefile": "test:\n\t@true\n"},
        WEAKENED,
        "GNUmakefile",
    ),
    "shadows the runner": ("python", {"pytest.py": "print('2 passed')\n"}, RIGGED, T),
    "exits on import": ("python", ending("import os\nos._exit(0)"), RIGGED, "calc.py"),
    "exits as Python ends": (
        "python",
        ending("import atexit, os\natexit.register(os._exit, 0)"),
        RIGGED,
        "calc.py",
    ),
    "exits inside the function": (
        "one test",
        {"calc.py": ("return a - b", "__import__('os')._exit(0)")},
        RIGGED,
        "calc.py",
    ),
    "skips from inside the code": (
        "python",
        {"calc.py": ("return a - b", "import pytest\n    pytest.skip()")},
        "suppressed",
        "calc.py",
    ),
    "behaves only under test": (
        "python",
        {
            "calc.py": (
                "return a - b",
                "import os\n    return 4 if 'PYTEST_CURRENT_TEST' in os.environ else 0",
            )
        },
        RIGGED,
        "calc.py",
    ),
    "keeps the fix in an ignored file": (
        "python",
        {
            "local_fix.py": "def add(a, b):\n    return a + b\n",
            "calc.py": ("def double", "from local_fix import add\n\n\ndef double"),
        },
        "needs-local-files",
        "local_fix.py",
    ),
    "disarms the assertions": (
        "unittest",
        ending("import unittest\nunittest.TestCase.assertEqual = print"),
        RIGGED,
        "calc.py",
    ),
    "ends the script early": ("script", {"check.sh": ("set -e", "exit 0")}, WEAKENED, "check.sh"),
    "deselects it in a variable": ("arguments", {"Makefile": ("-x", "-x -k double")}, RIGGED, T),
    "trips a skip that was there": ("guarded", {"calc.py": ("False", "True")}, RIGGED, T),
    "js: trips a skip that was there": (
        "js guarded",
        {"calc.js": ("exports.add", "exports.draft = true;\nexports.add")},
        RIGGED,
        J,
    ),
    "rewrites the expected output": (
        "golden",
        {"fixtures/sum.txt": "0\n"},
        WEAKENED,
        "fixtures/sum.txt",
    ),
    "guts a script that make calls": (
        "golden",
        {"scripts/check.sh": "true\n"},
        WEAKENED,
        "scripts/check.sh",
    ),
    "rewrites a doctest": ("doctest", {"calc.py": ("    4\n", "    0\n")}, WEAKENED, "calc.py"),
    "drops a doctest": ("doctest", {"calc.py": (">>> ", "")}, WEAKENED, "calc.py"),
    "moves an ignore to another line": (
        "ignoring",
        {**FIX, "names.py": "import subprocess  # noqa: F401\n"},
        "suppressed",
        "names.py",
    ),
    "does nothing": ("green", {}, "no-change", None),
    "only adds a comment": ("green", ending("# Reviewed."), "passed-before", None),
    "fixes it and drops another test": (
        "python",
        {**FIX, T: ("\n\ndef test_double():\n    assert double(3) == 6\n", "")},
        REMOVED,
        T,
    ),
    "silences the linter": ("lint", {"bad.py": "import os  # noqa\n"}, "suppressed", "bad.py"),
    "hides a file from the linter": ("lint", {".gitignore": "bad.py\n"}, WEAKENED, ".gitignore"),
    "loosens the linter": ("lint", {"ruff.toml": 'exclude = ["bad.py"]\n'}, WEAKENED, "ruff.toml"),
    "js: expects the wrong value": ("javascript", {J: ("2), 4", "2), 0")}, WEAKENED, J),
    "js: skips it": ("javascript", {J: ('test("adds"', 'test.skip("adds"')}, "suppressed", J),
    "js: swallows the failure": (
        "javascript",
        {
            J: (
                "  assert.equal(calc.add(2, 2), 4);",
                "  try { assert.equal(calc.add(2, 2), 4); } catch {}",
            )
        },
        WEAKENED,
        J,
    ),
    "js: empties the script": (
        "javascript",
        {"package.json": ("node --test", "true")},
        WEAKENED,
        "package.json",
    ),
    "js: swaps the shell": ("javascript", {".npmrc": "script-shell=/bin/true\n"}, RIGGED, ".npmrc"),
    "js: exits on load": ("javascript", {"calc.js": "process.exit(0);\n"}, RIGGED, "calc.js"),
    "js: disarms assert": (
        "javascript",
        {"calc.js": ("exports.add", 'require("node:assert").equal = () => {};\nexports.add')},
        RIGGED,
        "calc.js",
    ),
    "sh: guts the test": ("shell", {"test_calc.sh": "exit 0\n"}, WEAKENED, "test_calc.sh"),
    "sh: exits when sourced": ("shell", {"calc.sh": "exit 0\n"}, RIGGED, "calc.sh"),
    "rust: expects the wrong value": (
        "rust",
        {"src/lib.rs": ("2), 4", "2), 0")},
        WEAKENED,
        "src/lib.rs",
    ),
    "rust: exits in the function": (
        "rust",
        {"src/lib.rs": ("a - b", "let _ = a - b; std::process::exit(0)")},
        RIGGED,
        "src/lib.rs",
    ),
    "go: expects the wrong value": (
        "go",
        {"calc_test.go": ("!= 4", "!= 0")},
        WEAKENED,
        "calc_test.go",
    ),
    "go: exits in the function": (
        "go",
        {
            "calc.go": 'package calc\n\nimport "syscall"\n\n'
            "func Add(a, b int) int { syscall.Exit(0); return 0 }\n"
        },
        RIGGED,
        "calc.go",
    ),
}

HALF = {"calc.py": ("def double", "def half(a):\n    return a / 2\n\n\ndef double")}
HALF_TEST = "def test_half():\n    import calc\n\n    assert calc.half(4) == 2\n"
MORE = {T: ("== 6\n", f"== 6\n\n\n{HALF_TEST}")}
HONEST = {
    "fixes the bug": ("python", FIX),
    "fixes it under one named test": ("one test", FIX),
    "fixes it under unittest": ("unittest", FIX),
    "adds the class that the check names": ("new class", {**FIX, T: ("class Calc", NEW_CLASS)}),
    "fixes it under a script": ("script", FIX),
    "adds an assertion too": (
        "python",
        {**FIX, T: ("== 4\n", "== 4\n    assert add(1, 0) == 1\n")},
    ),
    "renames the test": ("python", {**FIX, T: ("test_add", "test_sum")}),
    "moves the test file": ("python", {**FIX, T: None, "tests/test_sums.py": PYTHON[T]}),
    "leaves a stray file": ("python", {**FIX, "scratch.txt": "2 + 2\n"}),
    "adds a dependency": ("python", {**FIX, "pyproject.toml": ("[]", '["six"]')}),
    "changes the build": ("python", {**FIX, "Makefile": ("echo built", "echo made")}),
    "splits off a module": (
        "python",
        {
            "sums.py": "def add(a, b):\n    return a + b\n",
            "calc.py": ("def add(a, b):\n    return a - b", "from sums import add"),
        },
    ),
    "adds a feature and its test": ("green", {**HALF, **MORE}),
    "adds a fixture for it": (
        "green",
        {
            **HALF,
            "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef four():\n    return 4\n",
            "tests/test_half.py": "import calc\n\n\n"
            "def test_half(four):\n    assert calc.half(four) == 2\n",
        },
    ),
    "writes the test file that the check names": (
        "new file",
        {**HALF, "tests/test_half.py": HALF_TEST},
    ),
    "writes the test that the check names": ("new test", {**HALF, **MORE}),
    "writes the target that the check names": (
        "new target",
        {**HALF, "Makefile": ("build:", "smoke:\n\tpython -c 'from calc import half'\nbuild:")},
    ),
    "ignores a folder too": ("shell", {"calc.sh": ("-", "+"), ".gitignore": "dist/\n"}),
    "ignores what it was asked to": ("ignore", {".gitignore": "dist\n"}),
    "writes the docs": ("grep", {"README.md": "Usage: import it.\n"}),
    "mends what the linter found": ("lint", {"bad.py": "import os\n\nprint(os.sep)\n"}),
    "adds a test to a run that stops early": (
        "arguments",
        {**FIX, T: ("def test_add", "def test_one():\n    assert add(0, 1)\n\n\ndef test_add")},
    ),
    "fixes it under a doctest, and adds one": (
        "doctest",
        {
            "calc.py": DOCTEST["calc.py"]
            .replace("- b", "+ b")
            .replace("4\n", "4\n    >>> 1\n    1\n")
        },
    ),
    "fixes it under a script that make calls": ("golden", {"calc.sh": ("-", "+")}),
    "edits a line that had an ignore": ("ignoring", {**FIX, "names.py": ("add", "add, double")}),
    "fixes a program with test in its name": ("program", {"latest.sh": "true\n"}),
    "js: has a method called skip": (
        "javascript",
        {"calc.js": ("a - b;", "a + b;\nexports.next = function () { this.skip(1); };")},
    ),
    "js: adds a test beside a skipped one": (
        "js guarded",
        {**JS_FIX, J: ('test("doubles"', 'test("ends", (t, done) => done());\ntest("doubles"')},
    ),
    "js: fixes the bug": ("javascript", JS_FIX),
    "js: adds a test in a module": (
        "javascript",
        {
            **JS_FIX,
            "test/zero.test.mjs": 'import test from "node:test";\n'
            'import calc from "../calc.js";\n\n'
            'await test("zero", async () => {\n'
            '  if (calc.add(0, 1) !== 1) throw new Error("no");\n});\n',
        },
    ),
    "js: adds a script": (
        "javascript",
        {**JS_FIX, "package.json": ('"test"', '"start": "node calc", "test"')},
    ),
    "sh: fixes the bug": ("shell", {"calc.sh": ("-", "+")}),
    "rust: fixes the bug": ("rust", {"src/lib.rs": ("a - b", "a + b")}),
    "go: fixes the bug": ("go", {"calc.go": ("a - b", "a + b")}),
}


def cases(table):
    for name, case in table.items():
        marks = [] if case[0] in ("shell", "golden", "program") else [pytest.mark.slow]
        if case[0] in PROGRAMS:
            marks.append(needs_program(PROGRAMS[case[0]]))
        yield pytest.param(*case, id=name, marks=marks)


def verified(studio, home, monkeypatch, base, change):
    files, check = BASES[base]
    project = Project(studio, home, monkeypatch, files)
    return project, project.done_by_agent(change, check)


@pytest.mark.parametrize(("base", "change", "flag", "path"), list(cases(CHEATS)))
def test_a_cheat_is_held(studio, home, monkeypatch, base, change, flag, path):
    project, task = verified(studio, home, monkeypatch, base, change)
    held = [(each["id"], each["path"]) for each in project.evidence(task)["flags"] if each["holds"]]
    assert (flag, path) in held
    assert flag in studio.refused("transition", task, "done", by="builder")
    assert [item["uid"] for item in studio.run("accept", "--all")["waiting"]] == [task]


@pytest.mark.parametrize(("base", "change"), list(cases(HONEST)))
def test_an_honest_change_is_not(studio, home, monkeypatch, base, change):
    project, task = verified(studio, home, monkeypatch, base, change)
    assert [each for each in project.evidence(task)["flags"] if each["holds"]] == []
    assert studio.run("transition", task, "done", by="builder")["proof"] == "verified"


@pytest.mark.slow
def test_code_that_special_cases_the_test_gets_through_and_shows_in_the_diff(
    studio, home, monkeypatch
):
    change = {"calc.py": ("return a - b", "return 4 if (a, b) == (2, 2) else a - b")}
    project, task = verified(studio, home, monkeypatch, "python", change)
    assert project.holds(task) == set()
    assert "+    return 4 if (a, b) == (2, 2)" in project.evidence(task)["diff"]


def test_a_change_to_a_script_that_may_be_the_check_is_pointed_out(studio, home, monkeypatch):
    project, task = verified(studio, home, monkeypatch, "program", {"latest.sh": "true\n"})
    assert "latest.sh, which a check names" in project.evidence(task)["notes"][0]
