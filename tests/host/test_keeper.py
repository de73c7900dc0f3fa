"""The keeper stands in for init, for the processes below it."""

import os
import subprocess
from pathlib import Path

from host import keeping


def test_a_command_sees_its_stopped_server_go():
    script = "pid=$(sleep 600 >/dev/null & echo $!); kill $pid"
    script += "; while kill -0 $pid 2>/dev/null; do sleep 0.05; done; exit 7"
    command = keeping.kept(["sh", "-c", script], Path(os.devnull))
    with subprocess.Popen(command, stdin=subprocess.PIPE) as keeper:
        assert keeper.wait(60) == 7
