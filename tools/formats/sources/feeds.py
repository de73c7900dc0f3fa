"""Reads an RSS, Atom or podcast feed: a record for each item."""

import html
import io
import time
from collections.abc import Iterator
from typing import Any

import feedparser

from errors import BadInput
from formats.records import Record, Skip
from formats.sources import pages


def read(source: str, data: bytes, url: str = "") -> Iterator[Record | Skip]:
    # Given bytes, feedparser would first try them as a file name.
    feed = feedparser.parse(io.BytesIO(data))
    if not feed.get("version"):
        raise BadInput("not an RSS or Atom feed", "Give the feed itself, or another --kind.")
    if feed.bozo and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe):
        yield Skip(source, f"malformed, so items may be missing: {feed.bozo_exception}")
    for number, item in enumerate(feed.entries, 1):
        place = f"{source}: item {number}"
        if key := item.get("id") or item.get("link") or item.get("title"):
            yield _record(place, key, item, url)
        else:
            yield Skip(place, "has no id, link or title to know it by")


def _record(place: str, key: str, item: Any, url: str) -> Record:
    when = item.get("published_parsed") or dict(item).get("updated_parsed")
    link = item.get("link") if "/" in item.get("link", "") else None  # else it is a bare guid
    fields = {
        "url": link,
        "author": item.get("author"),
        "published": time.strftime("%Y-%m-%d", when) if when else None,
        "tags": [tag["term"] for tag in item.get("tags", []) if tag.get("term")],
        "media": [file["href"] for file in item.get("enclosures", []) if file.get("href")],
        "duration": item.get("itunes_duration"),
        "transcript": item.get("podcast_transcript", {}).get("url"),
    }
    texts = [*item.get("content", []), item.get("summary_detail") or {}]
    fullest = max(texts, key=lambda text: len(text.get("value", "")))
    body = fullest.get("value", "")
    if "html" in fullest.get("type", ""):
        body = pages.fragment(body, link or url)
    title = html.unescape(item.get("title") or key)
    return Record(place, key, "item", title, body, {k: v for k, v in fields.items() if v})
