"""An answer too long for an MCP client, handed over in parts."""

import json
import os
from typing import Any

from common.answers import Result, failure
from serve.offers import Listed

MAX_ANSWER = 30_000  # bytes of JSON: well inside the 25,000 tokens that a client may allow
KEPT_ANSWERS = 8

READ_MORE: Listed = {
    "name": "read_more",
    "description": "Continue a long answer that came as `partial`. Runs nothing again.",
    "input_schema": {
        "type": "object",
        "properties": {"id": {"type": "string"}, "offset": {"type": "integer"}},
        "required": ["id", "offset"],
    },
}


class LongAnswers:
    """A call may have written, so the rest of its answer is kept, not fetched by a second call."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}

    def bounded(self, result: Result) -> Result:
        if _size(result) <= MAX_ANSWER:
            return result
        name = os.urandom(4).hex()
        self.texts = dict(list(self.texts.items())[1 - KEPT_ANSWERS :]) | {name: as_json(result)}
        small = {key: value for key, value in list(result.items())[:20] if _size(value) < 200}
        if "error" in result:
            small.setdefault("error", {"message": "The call failed.", "fix": "Read `partial`."})
        return small | self.more({"id": name, "offset": 0})

    def more(self, given: Result) -> Result:
        name, start = str(given.get("id")), given.get("offset")
        if name not in self.texts or type(start) is not int or start < 0:
            fix = f"Pass the `id` and `next_offset` of one of the last {KEPT_ANSWERS} long answers."
            return failure("There is no such part of an answer.", fix)
        whole = self.texts[name]
        text = whole[start : start + MAX_ANSWER]
        while _size(text) > MAX_ANSWER - 5000:
            text = text[: len(text) * 7 // 8]
        end = start + len(text)
        following = end if end < len(whole) else None
        return {
            "partial": {"id": name, "length": len(whole), "next_offset": following, "text": text}
        }


def as_json(value: Any) -> str:
    """A file name that is not Unicode could not be sent as it is."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


def _size(value: Any) -> int:
    return len(as_json(value).encode())
