"""`tropo TOOL …` runs the current Studio's own copy of a tool."""

import os
import sys
from pathlib import Path

PACKAGED = Path(__file__).parent / "tools"
# These bring a kernel to a Studio, so they run from the package.
FROM_PACKAGE = ("new_studio", "update_kernel")


def find_studio(arguments: list[str]) -> Path | None:
    named = os.environ.get("TROPO_STUDIO")
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument == "--studio" or argument.startswith("--studio="):
            named = argument.partition("=")[2] or following
    candidates = [Path(named).expanduser()] if named else [Path.cwd(), *Path.cwd().parents]
    return next((folder for folder in candidates if (folder / ".tropo/tools").is_dir()), None)


def main() -> int:
    name, *arguments = sys.argv[1:] or ["--help"]
    studio = None if name in FROM_PACKAGE else find_studio(arguments)
    folders = [studio / "vault/tools", studio / ".tropo/tools"] if studio else [PACKAGED]
    tools = {script.stem: script for folder in folders for script in folder.glob("*.py")}
    tools.pop("common", None)
    if name in tools:
        os.execv(sys.executable, [sys.executable, str(tools[name]), *arguments])
    usage = f"Usage: tropo TOOL [ARGUMENTS]\nTools: {', '.join(sorted(tools))}"
    if name in ("-h", "--help"):
        print(usage)
        return 0
    print(f"There is no tool named {name!r}.\n{usage}", file=sys.stderr)
    return 2
