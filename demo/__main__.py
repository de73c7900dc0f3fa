"""Watch a scripted crew work in a new Studio. Needs no model and no network."""

import argparse
import shlex
import signal
import sys
import tempfile
from pathlib import Path

from common import terminal
from demo import build
from errors import TropoError, explain

_NEXT = {
    "app": "all of it in your browser, with buttons",
    "todo": "what waits for ada",
    "accept": "be ada: go through it, with the evidence",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="demo", description=__doc__)
    parser.add_argument("dir", nargs="?", help="a new or empty folder (default: a temporary one)")
    given = parser.parse_args().dir
    try:
        root = build(Path(given or tempfile.mkdtemp(prefix="tropo-demo-")), sys.stdout)
    except (TropoError, OSError) as error:
        known = explain(error)
        print(f"{known.message}\nFix: {known.fix}", file=sys.stderr)
        return known.exit_code
    print(f"\nThe Studio is in {root}. Next:")
    for target, purpose in _NEXT.items():
        remark = terminal.style(f"# {purpose}", "dim")
        print(f"  make -C {shlex.quote(str(root))} {target:<9}  {remark}")
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # quiet when piped into `head`
    sys.exit(main())
