"""Turn anyone's markdown into HTML that runs nothing and fetches nothing from a network."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from html import escape, unescape
from typing import Any
from urllib.parse import quote, unquote

_OUTSIDE = re.compile(r"(?i)https?://|mailto:")
_NOT_A_PATH = re.compile(r"[^/]*:|[/#?]|$|.*\\")
_ENTRY_FILE = re.compile(r"(?:.*/)?([0-9a-f]{8})\.md")
_WIKI_LINK = re.compile(r"\[\[([0-9a-f]{8})(#[^\]|\n]{0,200})?(?:\|([^\]\n]{1,200}))?\]\]")
_COMMENT = re.compile(r"<p>&lt;!--(?:(?!--&gt;)[^<])*--&gt;</p>\n")
_WORD = re.compile(r"[^\W\d_]{2,}")


def from_markdown(text: str, folder: str, to_root: str) -> str:
    """`folder` is where the text is, from a root; `to_root` leads from the page to that root.

    A link to `UID.md` or `[[UID]]` leads to `#/entry/UID`, and to a heading in it by a further
    `/HEADING`. One to a heading of the same text has an empty UID.
    """

    def located(target: str) -> str | None:
        path, _, heading = map(unquote, target.partition("#"))
        part = f"/{quote(heading, safe='')}" if heading else ""
        if part and not path:
            return f"#/entry/{part}"
        joined = posixpath.normpath(posixpath.join(folder, path))
        if _NOT_A_PATH.match(path) or joined.startswith(".."):
            return None
        entry = _ENTRY_FILE.fullmatch(path)
        return f"#/entry/{entry[1]}{part}" if entry else f"{to_root}/{quote(joined)}"

    html: str = _parser().render(text, {"located": located})
    html = html.replace("<li>[ ] ", "<li>☐ ").replace("<li>[x] ", "<li>☑ ")
    html = re.sub(r'(<t[dh]) style="text-align:(\w+)"', r'\1 class="\2"', html)  # no inline style
    return _COMMENT.sub("", html)


def with_the_undrawn(html: str, text: str) -> str:
    """For text that someone judges: then its lines that markdown hides, such as a comment."""
    drawn = Counter(_WORD.findall(unquote(unescape(html))))
    missing = Counter(_WORD.findall(unquote(unescape(text)))) - drawn
    lines = "\n".join(ln for ln in text.split("\n") if missing.keys() & _WORD.findall(ln))
    lead = "<p><strong>Not all of these lines of its text are drawn above:</strong></p>"
    return f"{html}{lead}\n<pre>{escape(lines)}</pre>\n" if lines else html


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default")  # tables and strikethrough; raw HTML stays text
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("image", _image)
    return parser


def _wiki_link(state: Any, silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("link_open", "a", 1).attrs["href"] = f"{found[1]}.md{found[2] or ''}"
            state.push("text", "", 0).content = found[3] or found[1]
            state.push("link_close", "a", -1)
        state.pos = found.end()
    return bool(found)


def _anchor(target: str, located: Callable[[str], str | None]) -> str:
    address = target if _OUTSIDE.match(target) else located(target)
    return f'<a href="{escape(address)}" rel="noreferrer">' if address else "<a>"


def _link(renderer: Any, tokens: Any, at: int, options: Any, env: Any) -> str:
    return _anchor(tokens[at].attrs["href"], env["located"])


def _image(renderer: Any, tokens: Any, at: int, options: Any, env: Any) -> str:
    """A picture from elsewhere would tell its host who is reading, so it becomes a link."""
    source, label = tokens[at].attrs["src"], escape(tokens[at].content)
    if (address := env["located"](source)) and not address.startswith("#/entry/"):
        return f'<img src="{escape(address)}" alt="{label}" loading="lazy">'
    return f"{_anchor(source, env['located'])}{label or 'picture'}</a>"
