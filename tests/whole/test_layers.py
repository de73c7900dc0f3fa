"""The rules of the layout, which docs/architecture.md gives. Each test lists what breaks one."""

import ast
import re
import sys
from graphlib import TopologicalSorter

from common import kernel_path
from harness import REPO

LAYERS = (
    *("tool", "serve", "crew", "views", "ops", "rules"),
    *("common", "store", "host", "formats", "errors"),
)
SUBJECTS = {"vault", "work", "proof", "authority", "agents", "process"}
TOP = REPO / "tools"
FILES = {
    ".".join(path.relative_to(TOP).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(TOP.rglob("*.py"))
}
TREES = {name: ast.parse(path.read_text()) for name, path in FILES.items()}


def layer(module):
    return "tool" if FILES[module].parent == TOP else module.partition(".")[0]


def modules_in(*layers):
    return [module for module in FILES if layer(module) in layers]


def imported(module):
    """Dotted names, also of what a function imports when it is called."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def dependencies(module):
    names = (name if name in FILES else name.rpartition(".")[0] for name in imported(module))
    return {name for name in names if name in FILES}


def used(module):
    """What it imports, and each name or attribute that its code mentions."""
    nodes = (n for n in ast.walk(TREES[module]) if isinstance(n, ast.Name | ast.Attribute))
    return {*imported(module), *map(ast.unparse, nodes)}


def texts(module):
    """Its string literals, without the docstrings."""
    nodes = list(ast.walk(TREES[module]))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    literals = (n for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return [node.value for node in literals if isinstance(node.value, str)]


def matches(modules, read, pattern):
    return [f"{m}: {found}" for m in modules for found in read(m) if re.search(pattern, found)]


def test_every_module_is_in_a_layer():
    assert {layer(module) for module in FILES} == set(LAYERS)
    assert {path.parent.name for path in TOP.glob("rules/*/__init__.py")} == SUBJECTS
    assert set(kernel_path.PACKAGES) == set(LAYERS) - {"tool", "common"}
    assert not set(FILES) & {*sys.stdlib_module_names, "docx", "mcp", "yaml"}


def test_imports_run_down_the_layers_and_no_tool_imports_a_tool():
    upward = [
        f"{module} imports {other}"
        for module in FILES
        for other in dependencies(module)
        if layer(other) == "tool" or LAYERS.index(layer(other)) < LAYERS.index(layer(module))
    ]
    assert upward == []


def test_imports_make_no_circle():
    order = TopologicalSorter({module: dependencies(module) for module in FILES}).static_order()
    assert set(order) == set(FILES)


def test_only_the_edge_sees_arguments_prints_or_words_a_make_command():
    edge = {*modules_in("tool", "serve"), "common.cli", "common.terminal", "common.verbs"}
    # The runner's side of a call handles tools. It is in `crew` since the relay needs it too.
    edge |= {"crew.toolbox", "crew.worker"}
    library = [module for module in FILES if module not in edge]
    assert matches(library, used, r"^(argparse|print$|input$|common\.cli\.)") == []
    library.remove("host.environment")  # it answers a Python too old to import `common.verbs`
    assert matches(library, texts, r"(^|`|: )make [a-z-]+($|`| [A-Z]+=)") == []


def test_front_ends_only_run_tools():
    front_ends = [*modules_in("serve"), "crew.runner", "crew.toolbox", "crew.worker"]
    assert matches(front_ends, used, r"^(ops\.|rules\.|common\.commit)") == []


def test_only_host_knows_the_system():
    system = (
        r"^((subprocess|signal|fcntl|ctypes|select|selectors)($|\.)"
        r"|(filelock|webbrowser|inotify_simple)($|\.)"
        r"|sys\.platform|shutil\.which|asyncio\.(create_)?subprocess"
        r"|os\.(fork|kill|exec|spawn|system|popen|fsync|pread|posix_|O_|name$))"
    )
    # This one finishes a half-made update, when no other file of the kernel can be trusted.
    others = [module for module in FILES if layer(module) != "host" and module != "common"]
    assert matches(others, used, system) == []


def test_sql_stays_in_store():
    sql = (
        r"\b(SELECT|WHERE|JOIN|ORDER BY|NOTNULL|INSERT|UPDATE \w+ SET|DELETE FROM|PRAGMA)\b"
        r"|json_(extract|each)\(|\b(type|area|uid|status|path|actor|id|subject) (= ['?]|IN \()"
    )
    # `query --sql` explains itself with examples.
    others = [module for module in FILES if layer(module) != "store"]
    assert [m for m in matches(others, texts, sql) if not m.startswith("query: ")] == []
    assert matches(others, used, r"\.(index|log)\.select$|database\.(rows|value|connection)") == []


def test_rules_never_write():
    writing = r"^common\.commit|\.(write_text|write_bytes|unlink|mkdir)$|replace_file$"
    assert matches(modules_in("rules"), used, writing) == []


def test_what_the_library_hands_up_is_typed():
    """Frontmatter has the open type `Fields`, and so may another program's document."""
    loose = [
        f"{module}.{node.name}"
        for module in modules_in("crew", "views", "ops", "rules", "store", "host")
        for node in ast.walk(TREES[module])
        if isinstance(node, ast.FunctionDef)
        and not node.name.startswith("_")
        and re.search(r"\bResult\b|dict\[str, Any\]", ast.unparse(node.returns))
    ]
    assert loose == []


def test_common_is_a_short_read():
    lines = sum(len(FILES[module].read_text().splitlines()) for module in modules_in("common"))
    assert lines <= 1250
