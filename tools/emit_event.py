"""Put a message, or an event of your own, in the log.

Writes one event.

Example:
    emit_event tropo.message.sent --to ada --body "Which logo?" --reply-required

---
uid: "f72fe7d5"
type: tool
hub: link
---
"""

import json
from typing import Any

from common.cli import Arguments, Parser, Result, Tool, text_or_stdin
from common.commit import commit
from common.errors import BadInput
from common.events import Event
from common.studio import Studio
from rules import messaging


def declare(parser: Parser) -> None:
    parser.add_argument("type", help=f"{messaging.SENT}, {messaging.BROADCAST} or your own")
    parser.add_argument("--to", metavar="NAME", help="who it is for")
    parser.add_argument("--body", type=text_or_stdin, metavar="TEXT", help="- reads stdin")
    parser.add_argument("--data", metavar="JSON", help="an object of further facts")
    parser.add_argument("--reply-required", action="store_true", help="the recipient owes a reply")
    parser.add_argument("--reply-to", metavar="ID", help="the event that this answers")


def run(studio: Studio, args: Arguments) -> Result:
    messaging.require_open_type(args.type)
    data = _data(args.data) | ({"body": args.body} if args.body else {})
    with studio.locked():
        actor = studio.actors.acting(args.actor)
        recipient = studio.actors.party(args.to).uid if args.to else None
        event = Event(args.type, actor, None, data, recipient, replyrequired=args.reply_required)
        if args.reply_to:
            cause = studio.log.get(args.reply_to)
            thread = cause.get("correlationid", cause["id"])
            event = event._replace(causationid=cause["id"], correlationid=thread)
        logged = commit(studio, [], event)
    return {"id": logged["id"], "type": logged["type"]}


def _data(text: str | None) -> dict[str, Any]:
    fix = """Give one object, such as --data '{"build": 7}'."""
    try:
        data = json.loads(text or "{}")
        json.dumps(data, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"--data is not JSON: {error}.", fix) from None
    if not isinstance(data, dict):
        raise BadInput("--data is not a JSON object.", fix)
    if "changes" in data:
        raise BadInput("`changes` is kept for the record of written files.", "Use another key.")
    return data


def describe(result: Result) -> str:
    return "Recorded {type} {id}".format(**result)


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
