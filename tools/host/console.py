"""The standard streams, made alike on every system. Python 3.9 must be able to import this."""

import os
import sys

_ESCAPE_CODES = 4  # ENABLE_VIRTUAL_TERMINAL_PROCESSING


def prepare() -> None:
    """Windows would give a pipe its legacy code page, and print colours as their codes."""
    sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]
    if sys.platform == "win32":
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        if sys.stdin:  # PowerShell may start what it pipes with a byte order mark
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
        if os.isatty(1):
            _is_console(1, turn_on=_ESCAPE_CODES)


def is_real(descriptor: int) -> bool:
    """Of a stream that claims to be a terminal, as the null device of Windows does."""
    if sys.platform == "win32":
        return _is_console(descriptor)
    return True


if sys.platform == "win32":

    def _is_console(descriptor: int, turn_on: int = 0) -> bool:
        import msvcrt
        from ctypes import byref, windll, wintypes

        handle, mode = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), wintypes.DWORD()
        if not windll.kernel32.GetConsoleMode(handle, byref(mode)):
            return False
        if turn_on:
            windll.kernel32.SetConsoleMode(handle, mode.value | turn_on)
        return True
