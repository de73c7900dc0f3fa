"""Tells what kind of source a path or URL is, and hands it to its reader."""

import http.client
import re
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from errors import BadInput
from formats import records
from formats.records import Record, Skip
from formats.sources import documents, notion, repository
from host import git

KINDS = ("folder", "git", "html", "feed", "notion", "transcript", "document")
REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
BY_SUFFIX = {
    **dict.fromkeys(documents.READABLE, "document"),
    **dict.fromkeys(documents.PAGES, "html"),
    **dict.fromkeys(documents.TRANSCRIPTS, "transcript"),
    **dict.fromkeys((".xml", ".rss", ".atom"), "feed"),
    ".zip": "notion",
    ".git": "git",
}
DOWNLOAD_SECONDS, GIT_SECONDS = 30, 300


def is_remote(location: str) -> bool:
    return REMOTE.match(location) is not None


def read(location: str, kind: str | None) -> tuple[str, Iterator[Record | Skip]]:
    """The source's kind and its content. A remote location is fetched: ask the user first."""
    if is_remote(location):
        return _read_remote(location, kind)
    path = Path(location)
    if not path.exists():
        raise BadInput("no such file or folder", "Check the path, or the source's `location`.")
    kind = kind or _kind_of(path)
    if kind == "notion":
        return kind, notion.read(path)
    if path.is_dir():
        return kind, _read_checkout(path) if kind == "git" else documents.read_folder(path)
    if kind in ("folder", "git"):
        raise BadInput(f"a file, and --kind {kind} reads a folder", "Leave --kind out.")
    return kind, _read_data(path.name, records.read_bytes(path), kind)


def _kind_of(path: Path) -> str:
    if path.is_dir():
        if (path / ".git").exists():
            return "git"
        return "notion" if notion.is_export(path) else "folder"
    if kind := BY_SUFFIX.get(path.suffix.lower()):
        return kind
    fix = f"Name it with --kind ({', '.join(KINDS)}); a Word file goes through import_docx."
    raise BadInput("not a kind of source that its name gives away", fix)


def _read_remote(url: str, kind: str | None) -> tuple[str, Iterator[Record | Skip]]:
    if kind == "git" or (kind is None and url.endswith(".git")):
        return "git", _read_clone(url)
    if not url.lower().startswith(("http://", "https://")) or kind in ("folder", "notion"):
        raise BadInput("not a web page, feed or git repository", "Download it and give the path.")
    data, media_type, charset = _download(url)
    name = PurePosixPath(urlsplit(url).path).name or urlsplit(url).netloc
    if kind is None and "html" not in media_type:
        kind = "feed" if "xml" in media_type else BY_SUFFIX.get(Path(name).suffix.lower())
    kind = kind or "html"
    return kind, _read_data(name, data, kind, url, charset)


def _read_checkout(root: Path) -> Iterator[Record | Skip]:
    revision = _git(root, "rev-parse", "HEAD").strip()
    tracked = set(_git(root, "ls-files", "-z").split("\0"))
    edited = set(_git(root, "diff-index", "--name-only", "--relative", "-z", "HEAD").split("\0"))
    yield from repository.read(repository.Checkout(root, revision, tracked, edited))


def _read_clone(url: str) -> Iterator[Record | Skip]:
    with tempfile.TemporaryDirectory() as folder:
        # As the user, so that ssh can ask for the passphrase of their key.
        _git(Path(folder), "clone", "--quiet", "--depth=1", "--", url, ".", as_user=True)
        yield from _read_checkout(Path(folder))


def _git(folder: Path, *arguments: str, as_user: bool = False) -> str:
    fix = "Check the repository and that it has a commit, or read it with --kind folder."
    silent = {"GIT_TERMINAL_PROMPT": "0"}
    done = git.run(folder, *arguments, environment=silent, timeout=GIT_SECONDS, as_user=as_user)
    if done.timed_out:
        raise BadInput(f"git {arguments[0]} did not finish in {GIT_SECONDS} seconds", fix)
    if not done.ok:
        cause = done.complaint.partition("\n")[0]
        raise BadInput(f"git {arguments[0]} failed: {cause}", fix)
    return done.text


def _download(url: str) -> tuple[bytes, str, str | None]:
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "tropo-studio"})
        with urllib.request.urlopen(request, timeout=DOWNLOAD_SECONDS) as response:
            data, headers = response.read(records.MAX_FILE_BYTES + 1), response.headers
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise BadInput(f"could not be fetched: {error}", "Check the address.") from error
    if len(data) > records.MAX_FILE_BYTES:
        raise BadInput("larger than 50 MB", "Download it and ingest it in parts.")
    return data, headers.get_content_type(), headers.get_content_charset()


def _read_data(
    name: str, data: bytes, kind: str, url: str = "", charset: str | None = None
) -> Iterator[Record | Skip]:
    suffix = PurePosixPath(name).suffix.lower()
    if kind == "feed":
        from formats.sources import feeds

        yield from feeds.read(name, data, url)
    elif kind == "html":
        from formats.sources import pages

        yield pages.read(name, data, url, charset)
    elif kind == "transcript" and suffix not in documents.READABLE:
        yield documents.read(name, data, ".vtt")
    else:
        yield documents.read(name, data, suffix)
