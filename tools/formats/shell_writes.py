"""Which paths a shell command plainly writes or removes. It sees no further than the words."""

import glob
import os
import re
import shlex
from collections.abc import Iterator

_REMOVERS = ("rm", "rmdir", "unlink", "shred", "trash")
_WRITE_ALL = ("tee", "truncate", "touch", "chmod", "chown")
_WRITE_LAST = ("cp", "install", "ln", "rsync")
_WRAPPERS = (
    *("sudo", "env", "command", "time", "timeout", "nice", "nohup", "exec"),
    *("if", "elif", "while", "until", "then", "do", "else", "{", "!"),
)
_HERE_DOCUMENT = r"(?ms)(<<-?[ \t]*['\"]?(\w+)['\"]?[^\n]*\n).*?^\t*\2$"
_PATCHED_FILE = r"(?m)^[ \t]*\*{3} (Add|Update|Delete) File: (.+)(?:\n\*{3} Move to: (.+))?"
# Quoted text is passed over, so that only real comments and line continuations go.
_UNSAID = r"""(?s)('[^']*'|"(?:\\.|[^"\\])*"|\\[^\n])|\\\n|(?<!\S)#[^\n]*"""


def effects(command: str, folder: str) -> Iterator[tuple[str, str]]:
    """("write" or "remove", absolute path) for each that can be told."""
    piped: list[str] = []
    outer: list[str] = []  # where each open subshell began
    for opening, words, redirected in _simple_commands(command):
        for mark in opening:
            if mark == "(":
                outer.append(folder)
            elif mark == ")" and outer:
                folder = outer.pop()
        yield from (("write", path) for word in redirected for path in _paths(word, folder))
        while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-|[\d.]+[smh]?$", words[0])):
            words = words[1:]
        if not words:
            continue
        program, arguments = os.path.basename(words[0]), words[1:]
        if program == "cd" and arguments:
            folder = _paths(arguments[-1], folder)[0]
        elif program in ("sh", "bash", "zsh") and len(arguments) > 1 and "c" in arguments[0]:
            yield from effects(arguments[1], folder)
        elif program in ("apply_patch", "applypatch"):
            yield from patch_effects(command, folder)
        else:
            for effect, word in _named(program, arguments, piped):
                yield from ((effect, path) for path in _paths(word, folder))
        piped = _starts(arguments) if program in ("find", "ls") else piped


def patch_effects(patch: str, folder: str) -> Iterator[tuple[str, str]]:
    """The same for a patch in the form of Codex's `apply_patch`."""
    for verb, name, moved_to in re.findall(_PATCHED_FILE, patch):
        removes = verb == "Delete" or moved_to
        yield "remove" if removes else "write", os.path.join(folder, name.strip())
        if moved_to:
            yield "write", os.path.join(folder, moved_to.strip())


def _named(program: str, arguments: list[str], piped: list[str]) -> list[tuple[str, str]]:
    if program == "git" and arguments[:1] in (["rm"], ["mv"]) and "--cached" not in arguments:
        program, arguments = arguments[0], arguments[1:]
    operands = [word for word in arguments if not word.startswith("-")]
    if program in _REMOVERS:
        return [("remove", word) for word in operands]
    if program in ("find", "xargs") and {"-delete", *_REMOVERS} & set(arguments):
        searched = _starts(arguments) if program == "find" else piped
        return [("remove", word) for word in searched if word != "."]
    if program in ("mv", *_WRITE_LAST) and operands:
        *sources, target = operands
        written = [target, *(os.path.join(target, os.path.basename(word)) for word in sources)]
        moved = sources if program == "mv" else []
        return [*(("remove", word) for word in moved), *(("write", word) for word in written)]
    in_place = any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments)
    if program in _WRITE_ALL or (program in ("sed", "perl") and in_place):
        return [("write", word) for word in operands]
    return [("write", word[3:]) for word in operands if program == "dd" and word.startswith("of=")]


def _starts(arguments: list[str]) -> list[str]:
    first_option = next((n for n, word in enumerate(arguments) if word.startswith("-")), None)
    return arguments[:first_option]


def _simple_commands(command: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """The punctuation before each command, its words, and the files that its output is sent to."""
    said = re.sub(_UNSAID, r"\1", re.sub(_HERE_DOCUMENT, r"\1", command))
    lexer = shlex.shlex(said, posix=True, punctuation_chars="();<>|&\n`")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    opening = ""
    words: list[str] = []
    redirected: list[str] = []
    try:
        for token in lexer:
            if token in (">", ">>", ">|", "&>", "&>>"):
                redirected.append(next(lexer, ""))
            elif token == "<":
                next(lexer, "")  # only read
            elif token and not token.strip("();|&\n`"):
                yield opening, words, redirected
                opening, words, redirected = token, [], []
            else:
                words.append(token)
    except ValueError:
        pass  # an unclosed quote: judge what came before it
    yield opening, words, redirected


def _paths(word: str, folder: str) -> list[str]:
    path = os.path.expanduser(os.path.expandvars(word))
    matches = glob.glob(path, root_dir=folder) or [path]
    return [os.path.join(folder, match) for match in matches]
