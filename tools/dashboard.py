"""Serve the app, in which people see the work and decide, or build its pages as static files.

Alone it writes views/dashboard/, a snapshot that opens with no server. With --serve the same pages
are live and have buttons. A link lets one person in, once; it is kept outside the Studio, as are
the places to which notifications go.

Example:
    dashboard --open
    dashboard --serve --open
    dashboard --link bob
    dashboard --notify ntfy://my-topic

Notes:
- Static pages make no request, and show a command in the place of each button. Their folder holds
  every entry and the first 50 diffs, so share it only with those who may read them.
- A link works once: your own for 15 minutes, a colleague's for a day. Its browser stays in for 90
  days. Hashes of links, and the URLs for notifications, are in ~/.config/tropo/app/.
- Someone who is no principal cannot set checks, give the unattended crew or a named agent work or
  require its reply, close a task that has checks, move such work to another project, change that
  project's status, or hand in a task that has a repository.
- In a signed Studio a link takes your key. Only whoever started the app signs through it, by
  ssh-agent or a TROPO_KEY with no passphrase. Other principals are shown the command.
- A notification's link holds no code. One that fails is sent again after five minutes. With no app
  running, have a scheduler call --announce.
- HTML in an entry or diff stays text. A paragraph that is one comment is left out of rendered text,
  and listed in Review. A diff spells out invisible characters. Links work only to entries,
  headings, http, https, mailto and, in static pages, the Studio's files. A picture from elsewhere
  becomes a link, so that reading a page tells nobody.
- Drafts stay in the browser until a tool takes them. Saving is refused if the entry has changed.
- It needs a browser from 2024 or later, and is tested in Chromium and Firefox.

Limits:
- Generated files, diffs over 400 lines and all files after the first 3,000 lines are folded, unless
  a flag in them holds the work.
- A screen shows 50 waiting items of a kind, cards a column, findings a check or ended pipeline
  runs; 100 notes or threads of a kind; 200 items in Review, steps of a run or unpinned memories;
  and 200,000 characters of an entry.

Status codes of the API:
- 400 bad input; 401 no working token; 403 another Host or Origin, or a principal's tool; 404 a tool
  that is not served; 409 a gate refused; 413 a body over 2 MiB.

---
uid: "da5b0a2d"
type: tool
hub: rendering
---
"""

import json
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from common import terminal
from common.cli import Arguments, Parser, Result, Tool, failure, natural, seconds
from common.studio import Studio
from common.verbs import worded
from errors import BadInput, Refused
from formats import qr_codes
from host import environment, locks, processes, session
from ops import inviting
from ops.inviting import Invitation
from store import app_files
from store.actors import THE_PRINCIPAL
from store.events import Actor
from views import announcing, pieces, static_site
from views.snapshot import Snapshot

_PACKAGES = ("starlette", "uvicorn", "watchfiles", "pygments", "segno", "apprise")


def declare(parser: Parser) -> None:
    parser.add_argument("--open", action="store_true", help="then show it in the browser")
    job = parser.add_mutually_exclusive_group()
    job.add_argument("--serve", action="store_true", help="run the app until it is stopped")
    job.add_argument("--link", metavar="NAME", help="print a link to the app for this person")
    job.add_argument("--links", action="store_true", help="list the links that work")
    job.add_argument("--revoke", metavar="ID|NAME", help="end one link, or all of a person's")
    job.add_argument("--notify", metavar="URL", help="notify you at this Apprise URL; `off` stops")
    job.add_argument("--announce", action="store_true", help="send the notifications that are due")
    job.add_argument("--piece", metavar="NAME", help="the data of one page, as the app reads it")
    serving = parser.add_argument_group("with --serve")
    serving.add_argument("--port", type=natural, metavar="N", help="0 picks one; default: the last")
    serving.add_argument("--public-url", metavar="URL", help="the address of a tunnel to that port")
    serving.add_argument(
        "--for", dest="guests", action="append", default=[], metavar="NAME", help="also their link"
    )
    serving.add_argument("--no-link", action="store_true", help="print none, as into a log")
    purpose = "gather news for this long into one notification (default 30)"
    serving.add_argument("--batch", type=seconds, default=30, metavar="SECONDS", help=purpose)


def run(studio: Studio, args: Arguments) -> Result:
    if not args.serve and (args.port is not None or args.public_url or args.guests or args.no_link):
        raise BadInput("That is a setting of the app's server.", "Add --serve.")
    if args.piece is not None:
        person = studio.actors.acting(args.actor)
        asking = pieces.Asking(Snapshot(studio, worded, "#/file"), person)
        return {"piece": pieces.piece(asking, args.piece)}
    if sys.argv[0].endswith("dashboard.py") and not all(map(find_spec, _PACKAGES)):
        environment.hand_over(str(studio.root))
    if args.serve:
        return _serve(studio, args)
    if args.announce:
        return _announce(studio)
    if args.links or any(given is not None for given in (args.link, args.revoke, args.notify)):
        return _for_person(studio, studio.actors.acting(args.actor), args)
    built = static_site.build(studio, worded)
    is_opened = args.open and processes.open_in_browser(Path(built["path"]).as_uri())
    return {**built, "opened": is_opened}


def _for_person(studio: Studio, actor: Actor, args: Arguments) -> Result:
    if args.link is not None:
        return _with_qr(inviting.invite(studio, actor, studio.actors.party(args.link)))
    if args.revoke is not None:
        return {"revoked": inviting.revoke(studio, actor, args.revoke)}
    if args.links:
        return {"links": inviting.listed(studio, actor)}
    if args.notify == "off":
        announcing.drop_targets(studio, actor)
    else:
        announcing.add_target(studio, actor, args.notify)
    return {"targets": announcing.targets_of(studio, actor)}


def _with_qr(invitation: Invitation) -> Result:
    """A phone cannot reach this machine's loopback, so only a tunnel's link gets a code."""
    is_local = urlsplit(invitation["url"]).hostname == app_files.LOOPBACK
    return {**invitation, "qr": None if is_local else qr_codes.as_picture(invitation["url"])}


def _announce(studio: Studio) -> Result:
    announced = announcing.announce(studio)
    if unreached := announced["unreached"]:
        message = f"No notification reached {', '.join(unreached)}."
        return {**announced, **failure(message, "Check the network. It will be sent again.")}
    return {**announced}


def _serve(studio: Studio, args: Arguments) -> Result:
    from serve.app import server

    starter = studio.actors.acting(args.actor or THE_PRINCIPAL)
    _require_own_session(studio, starter)
    guests = [studio.actors.party(name) for name in args.guests]
    public = [server.origin_of(args.public_url)] if args.public_url else []
    with locks.holding(app_files.server_lock(studio.root)) as is_the_only_one:
        if not (is_the_only_one or args.port is not None or public):
            welcome = _welcome(studio, starter, guests, app_files.read(studio.root)["port"], args)
            return {**welcome, "opened": args.open and processes.open_in_browser(welcome["url"])}
        listening = server.listen(args.port, app_files.read(studio.root)["port"])
        port = listening.getsockname()[1]
        origins = [*public, f"http://{app_files.LOOPBACK}:{port}", f"http://localhost:{port}"]
        with app_files.editing(studio.root) as kept:
            kept["port"], kept["address"] = port, origins[0]
        welcome = _welcome(studio, starter, guests, port, args)
        studio.close()
        when_ready = partial(_greet, welcome, args)
        server.serve(studio.root, starter, listening, origins, args.batch, when_ready)
    return {"stopped": True}


def _require_own_session(studio: Studio, starter: Actor) -> None:
    """Or an agent could act through the app under the name that it started it with."""
    inviting.require_person(starter)
    name = session.actor_name()
    if name and (host := studio.actors.find(name)) and host.kind != "human":
        message = (
            f"This is the session of {host.name}, so it cannot open the app as {starter.name}."
        )
        raise Refused(message, f"Ask {starter.name} to start it in their own terminal.")


def _welcome(
    studio: Studio, starter: Actor, guests: list[Actor], port: int, args: Arguments
) -> Result:
    """`url` is for this machine. Behind a tunnel, `links` begins with one for their phone."""
    local = f"http://{app_files.LOOPBACK}:{port}"
    if args.no_link:
        return {"url": f"{local}/", "port": port, "links": []}
    own = inviting.for_starter(studio, starter, local)
    further = [inviting.invite(studio, starter, guest) for guest in guests]
    if (address := app_files.read(studio.root)["address"]) != local:
        further.insert(0, inviting.for_starter(studio, starter, address))
    return {"url": own["url"], "port": port, "links": list(map(_with_qr, further))}


def _greet(welcome: Result, args: Arguments) -> None:
    said = json.dumps(welcome) if args.json else f"{describe(welcome)}\nCtrl-C stops it."
    print(said, flush=True)
    if args.open:  # aside, since some browsers do not return until they are closed
        Thread(target=processes.open_in_browser, args=[welcome["url"]], daemon=True).start()


def _link_lines(link: Result) -> str:
    code = f"\n{qr_codes.as_text(link['url'])}" if link["qr"] else ""
    return f"For {link['person']}, once, until {link['expires'][:16]} UTC: {link['url']}{code}"


def describe(result: Result) -> str:
    if "port" in result:
        return "\n".join([f"The app is at {result['url']}", *map(_link_lines, result["links"])])
    if "url" in result:
        return _link_lines(result)
    if "links" in result:
        rows = (
            (each["id"], each["person"], "in use" if each["is_used"] else "unused", each["expires"])
            for each in result["links"]
        )
        return terminal.table(rows) or "No link works."
    if "revoked" in result:
        return f"Revoked {terminal.count(len(result['revoked']), 'link')}."
    if "targets" in result:
        return f"Your notifications go to: {', '.join(result['targets']) or 'nowhere'}"
    if "told" in result:
        return f"Notified {', '.join(result['told']) or 'nobody'}."
    if "piece" in result:
        return json.dumps(result["piece"], indent=1, ensure_ascii=False)
    if "stopped" in result:
        return "The app has stopped."
    needs = terminal.count(result["needs"], "thing needs", "things need")
    verb = "Opened" if result["opened"] else "Open"
    state = f"{needs} you; {terminal.count(result['errors'], 'error')}."
    return f"{state}\n{verb} {Path(result['path']).as_uri()}"


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
