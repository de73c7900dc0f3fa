"""What the crew does off stage. The entries and files themselves are in company.yaml."""

from datetime import timedelta
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import yaml

from demo.stage import Stage
from host import git

NAME = "Tinwhistle Coffee"
FIRST_MODEL, LATER_MODEL = "scripted-small", "scripted-large"
_AGENTS = {
    "mason": "Builds and runs the web shop",
    "vera": "Checks everyone else's work",
    "quill": "Writes for customers and cafés",
}


def found(stage: Stage) -> None:
    stage.set_clock(days_ago=14.2)
    stage.run("ada", "new_studio", str(stage.root), "--principal", "ada", "--name", NAME)
    for agent, role in _AGENTS.items():
        stage.run("ada", "register_actor", agent, "--kind", "agent", "--role", role)
        _boot(stage, agent, "I am the first generation. My charter is short, and clear enough.")
    for path, text in _content()["files"].items():
        stage.write(path, text)
    for command in (("init",), ("add", "--all"), ("commit", "--message=Price an order")):
        git.output(stage.root / "checkout", *command)
    _create(stage, "shop", "checkout", "wholesale", "roastery", "voice", "cents")
    _create(stage, "postage", "sold-out", "discount", "brew-guide")
    for name in ("voice", "cents"):
        _settle(stage, name)


def work_for_two_weeks(stage: Stage) -> None:
    stage.set_clock(days_ago=12.1)
    _finish(stage, "postage")
    _create(stage, "interviews", "tiers", "price-list", "roast-days", "roast-plan", "app")
    _settle(stage, "tiers")

    stage.set_clock(days_ago=10.1)
    _finish(stage, "brew-guide")
    remember(stage, "quill", "ada wants weights in grams, and never in scoops.")
    _ask(
        stage,
        ("quill", "ada", "Do cafés pay for delivery? The price list has to say."),
        "Not from 10 kg up. Below that, the same postage as the shop.",
    )

    stage.set_clock(days_ago=8.1)
    transfer = _filled(stage, "Postage is finished. Take ${sold-out} next, then the discount.")
    reflection = "Reading the checks before I wrote any code saved a round of review."
    stage.run("mason", "retire", "--transfer", transfer, "--reflection", reflection)
    _boot(stage, "mason", "The transfer holds. It does not say where stock is counted.")
    _finish(stage, "price-list")

    stage.set_clock(days_ago=6.1)
    _finish(stage, "roast-plan")
    _settle(stage, "roast-days")
    reason = "The shop works well enough on a phone."
    stage.run("ada", "transition", stage.uids["app"], "cancelled", "--reason", reason)
    _create(stage, "cupping", "label", "terms", "cafe-form", "invoices", "newsletter")

    stage.set_clock(days_ago=4.1)
    _hand_in(stage, "sold-out")
    _ask(
        stage,
        ("vera", "mason", "Should a sold-out coffee stay on the page, or vanish?"),
        "It stays, greyed out, with the day of its next roast.",
    )
    _create(stage, "pause", "photos", "alt-text", "reorder", "samples", "stock-count")


def prepare_release(stage: Stage) -> tuple[str, str]:
    """A run with every step done, still to be closed, and the release that it cut."""
    run = _start(stage, "shop-release", "Release the shop, 1.4")
    _complete(stage, run, "freeze", "--deliverable", "checkout/prices.py")
    _pass_gate(stage, run, "test-order", "Priced 12 bags by hand; the shop agrees to the cent.")
    _create(stage, "release")
    _complete(stage, run, "cut", "--entry", stage.uids["release"])
    return run, stage.uids["release"]


def carry_on_until_now(stage: Stage) -> None:
    """Leaves work in hand, and a few things that only ada can settle."""
    stage.set_clock(days_ago=0.9)
    news = "Shop 1.4 has shipped. Gift subscriptions are next."
    stage.run("mason", "emit_event", "tropo.broadcast.crew", "--body", news)
    _take_gifts_as_far_as_the_build(stage)

    stage.set_clock(days_ago=0.06)
    for name in ("newsletter", "terms"):
        _hand_in(stage, name)
        _verify(stage, name)
    for name in ("pause", "label", "photos", "alt-text"):
        stage.run(_entry(name)["owner"], "next_task", stage.uids[name], "--claim")
    for name, reason in (
        ("label", "The printer has not sent the die-cut sizes."),
        ("photos", "The new bags arrive next week."),
    ):
        stage.run("quill", "transition", stage.uids[name], "blocked", "--reason", reason)
    for name in ("cafe-form", "samples", "stock-count"):
        stage.run(_entry(name)["owner"], "transition", stage.uids[name], "accepted")
    _create(stage, "decaf", "bags", "market")
    question = "Can a subscription be paused for ever, or do we cancel it after three months?"
    _ask(stage, ("mason", "ada", question))
    stage.run("ada", "todo")


def prove(stage: Stage, name: str) -> None:
    _verify(stage, name)
    stage.run("vera", "transition", stage.uids[name], "done")


def remember(stage: Stage, agent: str, lesson: str) -> None:
    stage.run(agent, "memory", "add", lesson, "--kind", "lesson")


def _take_gifts_as_far_as_the_build(stage: Stage) -> None:
    run = _start(stage, "dev-pipeline", "Gift subscriptions")
    _create(stage, "gift-brief", "gift-spec")
    _complete(stage, run, "brief", "--entry", stage.uids["gift-brief"])
    _complete(stage, run, "spec", "--entry", stage.uids["gift-spec"])
    evidence = "Tried a code used twice and a gift to a subscriber. The spec answers both."
    _pass_gate(stage, run, "adversarial-review", evidence)
    _settle(stage, "gift-spec")
    _complete(stage, run, "lock")


@cache
def _content() -> Any:
    text = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
    return yaml.load(text, yaml.BaseLoader)


def _entry(name: str) -> dict[str, Any]:
    return dict(_content()["entries"][name])


class _Names(Template):
    idpattern = r"[a-z-]+"


def _filled(stage: Stage, text: str) -> str:
    return _Names(text).substitute(stage.uids, root=stage.root)


def _create(stage: Stage, *names: str) -> None:
    for name in names:
        fields = _entry(name)
        author, kind, title, body = map(fields.pop, ("by", "type", "title", "body"))
        fields.pop("evidence", None)
        if days := fields.pop("due_in_days", None):
            fields["due"] = (stage.opened + timedelta(days=int(days))).date().isoformat()
        flags = [
            f"--set={field}={_filled(stage, value)}"
            for field, values in fields.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        flags.append(f"--body={_filled(stage, body)}")
        stage.uids[name] = stage.run(author, "create", kind, title, *flags)["uid"]


def _boot(stage: Stage, agent: str, diagnostic: str) -> None:
    stage.run(agent, "boot", "--model", FIRST_MODEL)
    stage.run(agent, "boot", "--diagnostic", diagnostic)


def _settle(stage: Stage, name: str) -> None:
    if _entry(name)["type"] == "document":
        stage.run("ada", "transition", stage.uids[name], "published")
    else:
        stage.run("ada", "approve", stage.uids[name])


def _hand_in(stage: Stage, name: str) -> None:
    owner = _entry(name)["owner"]
    stage.run(owner, "next_task", stage.uids[name], "--claim")
    stage.run(owner, "transition", stage.uids[name], "review")


def _verify(stage: Stage, name: str) -> None:
    evidence = _entry(name)["evidence"]
    stage.run("vera", "verify", stage.uids[name], "--verdict", "pass", "--evidence", evidence)


def _finish(stage: Stage, name: str) -> None:
    _hand_in(stage, name)
    prove(stage, name)


def _ask(stage: Stage, message: tuple[str, str, str], answer: str = "") -> None:
    sender, to, question = message
    flags = ("--to", to, "--body", question, "--reply-required")
    sent = stage.run(sender, "emit_event", "tropo.message.sent", *flags)["id"]
    if answer:
        stage.run(to, "emit_event", "tropo.message.replied", "--reply-to", sent, "--body", answer)


def _start(stage: Stage, pipeline: str, title: str) -> str:
    flags = ("--title", title, "--project", stage.uids["shop"])
    return str(stage.run("mason", "run_pipeline", "start", pipeline, *flags)["run"])


def _complete(stage: Stage, run: str, step: str, *flags: str) -> None:
    stage.run("mason", "run_pipeline", "complete", run, step, *flags)


def _pass_gate(stage: Stage, run: str, step: str, evidence: str) -> None:
    steps = stage.run("vera", "run_pipeline", "status", run)["steps"]
    gate = next(each["entry"] for each in steps if each["id"] == step)
    stage.run("vera", "verify", gate, "--verdict", "pass", "--evidence", evidence)
    _complete(stage, run, step)
