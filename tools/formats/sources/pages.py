"""Reads an HTML page: its main text as markdown, and what it says about itself."""

from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from formats.records import Record

NEVER_TEXT = "script, style, template, noscript, iframe, svg, button, nav, [hidden], head"
FURNITURE = "body > header, body > footer, body > aside, [role=banner], [role=contentinfo]"
META = {
    "author": "meta[name=author i]",
    "published": "meta[property='article:published_time'], meta[name=date i]",
    "description": "meta[name=description i], meta[property='og:description']",
}
SAFE_SCHEMES = ("", "http", "https", "mailto")


def read(source: str, data: bytes, url: str = "", charset: str | None = None) -> Record:
    page = BeautifulSoup(data, "lxml", from_encoding=charset)
    fields = {
        name: str(tag["content"])
        for name, selector in META.items()
        if (tag := page.select_one(selector)) and tag.get("content")
    }
    canonical = page.select_one("link[rel=canonical][href]")
    if address := url or (str(canonical["href"]) if canonical else ""):
        fields["url"] = address
    heading = page.select_one("title") or page.select_one("h1")
    title = heading.get_text(" ", strip=True) if heading else ""
    for tag in page.select(FURNITURE):
        tag.extract()
    articles = page.select("article")
    main = page.select_one("main, [role=main]") or (articles[0] if len(articles) == 1 else page)
    return Record(source, source, "page", title or source, _markdown(main, url), fields)


def fragment(html: str, url: str = "") -> str:
    return _markdown(BeautifulSoup(html, "lxml"), url)


def _markdown(element: Tag, url: str) -> str:
    for tag in element.select(NEVER_TEXT):
        tag.extract()
    for attribute in ("href", "src"):
        for tag in element.select(f"[{attribute}]"):
            tag[attribute] = _address(str(tag[attribute]), url)
    # escape_misc keeps text such as `&lt;script&gt;` from turning into markup.
    converter = MarkdownConverter(heading_style="atx", bullets="-", escape_misc=True)
    return converter.convert(str(element)).strip() + "\n"


def _address(link: str, base: str) -> str:
    try:
        address = urljoin(base, link.strip())
        return address.replace(" ", "%20") if urlsplit(address).scheme in SAFE_SCHEMES else ""
    except ValueError:
        return ""
