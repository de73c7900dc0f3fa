"""Start an agent's next generation, or resume the live one, and print its briefing.

Follows the activation playbook. The first command does the four mechanical groups; the second
records the self-diagnostic and gives the startup signal. With --claim it also takes the next task
and prints it. Writes the activation, its run log and their events.

Example:
    boot scout --model opus --harness claude-code
    boot scout --diagnostic "The transfer holds. The charter still names the old client." --claim
    boot scout --resume
    boot --status

Notes:
- The parts of a briefing share `briefing_size` by weight (9,000 characters from a hook), and "Left
  out" says where each cut goes on. It lists 40 unread and 40 owed messages, and marks none read.
- Each required read is listed, and printed whole if it fits. A missing one does not stop the boot.
  .tropo/boot/floor.md says what STUDIO.md and an agent's boot.md may add or skip.
- [DRIFTED] marks a line of the transfer whose uid, or `file` in the Studio, is gone or has changed,
  or that says "UID is STATUS" wrongly. [as it was then] vouches for what is cited, and not for the
  sentence. A file over 8 MiB is compared by size.
- A memory fold that is due must be ratified before the diagnostic, which needs 4 different words.
- A status card says unborn, booting, active, retiring, retired, failed or superseded.

---
uid: "b007c4d9"
type: tool
hub: agents
---
"""

import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from common import terminal
from common.changes import edited
from common.cli import Arguments, Parser, Result, Tool, natural, text_or_stdin
from common.commit import commit
from common.studio import Studio
from errors import BadInput, Call, Fix, Refused
from formats import frontmatter
from host import environment, session
from ops import folding, generations, milestones, registering
from rules.agents import boot_tiers, lineage, memories
from rules.agents.lineage import StatusCard
from rules.process import playbooks
from rules.process.playbooks import PlaybookRun
from rules.work.ready_work import why_none
from store.actors import THE_PRINCIPAL
from store.entry import Entry
from store.events import Actor, Event
from views import assignment, briefing, situation
from views.briefing import Omission, Part

PLAYBOOK = "activation"
CONFIGURE, IDENTIFY = "boot-configuration", "identity-verification"
LOAD, GROUND = "context-loading", "operational-grounding"
DIAGNOSE, SIGNAL = "self-diagnostic", "startup-signal"
QUESTION = "What above is outdated, counterproductive or missing?"


def declare(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", help="the agent (default: --as)")
    purpose = "unless an agent is named, act as the one that this checkout was linked with"
    parser.add_argument("--usual", action="store_true", help=purpose)
    parser.add_argument("--model", help="the model that runs this generation")
    parser.add_argument("--harness", help="the program that it runs in")
    parser.add_argument("--generation", type=natural, metavar="N", help="default: the next")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--diagnostic",
        type=text_or_stdin,
        metavar="TEXT",
        help="what in the briefing is outdated, counterproductive or missing; ends the boot",
    )
    mode.add_argument("--resume", action="store_true", help="carry on the live generation")
    mode.add_argument("--peek", action="store_true", help="print the briefing and write nothing")
    mode.add_argument("--status", action="store_true", help="status cards: NAME's, or everyone's")
    purpose = "with --diagnostic: carry on the task that you hold, or take the next"
    parser.add_argument("--claim", action="store_true", help=purpose)
    parser.add_argument("--size", type=natural, metavar="N", help="at most N characters this time")


def run(studio: Studio, args: Arguments) -> Result:
    if args.claim and args.diagnostic is None:
        fix: str = Fix("Add --diagnostic, or run ", Call("next_task", "--claim"), ".")
        raise BadInput("A task is claimed at the end of a boot.", fix)
    if args.status:
        crew = lineage.agents(studio)
        if args.name:
            agent, _ = lineage.parties(studio, args.name, None)
            crew = [agent]
        return {"cards": [lineage.status_card(studio, agent) for agent in crew]}
    if args.size is not None and args.size < boot_tiers.SMALLEST_BRIEFING:
        fix = f"Give --size {boot_tiers.SMALLEST_BRIEFING} or more."
        raise BadInput(f"A briefing cannot fit in {args.size} characters.", fix)
    if args.usual and not args.name and _is_no_agent(studio, args.actor):
        from ops.linking.wiring import usual_agent

        args.actor = usual_agent(studio)
    if args.peek:
        agent, _ = lineage.parties(studio, args.name or args.actor, None)
        tiers = boot_tiers.load(studio, agent)
        parts = [*situation.context(studio, agent, tiers), *situation.ground(studio, agent, tiers)]
        return _briefing(studio, agent, tiers, parts, args.size)
    with studio.locked():
        agent, actor = lineage.parties(studio, args.name, args.actor)
        if args.diagnostic is not None:
            result = _finish(studio, actor, agent, args.diagnostic)
            return result | _take_task(studio, agent, actor) if args.claim else result
        return _start(studio, actor, agent, args)


def _is_no_agent(studio: Studio, name: str | None) -> bool:
    """A harness may inherit its person's name from their shell."""
    return not name or name == THE_PRINCIPAL or studio.actors.party(name).kind == "human"


def _start(studio: Studio, actor: Actor, agent: Actor, args: Arguments) -> Result:
    # The run's log is named after the activation, so a boot that is refused leaves nothing behind.
    if args.resume:
        activation = _resume(studio, actor, agent, args)
    else:
        activation = generations.open_generation(
            studio, actor, agent, args.model, args.harness, args.generation
        )
    current = milestones.kernel_run(studio, actor, PLAYBOOK, activation.uid)
    registering.mend(studio, actor, agent)
    tiers = boot_tiers.load(studio, agent)
    current = milestones.reach(studio, actor, current, CONFIGURE)
    current = milestones.reach(studio, actor, current, IDENTIFY)
    parts = list(situation.context(studio, agent, tiers))
    current = milestones.reach(studio, actor, current, LOAD)
    parts += situation.ground(studio, agent, tiers)
    milestones.reach(studio, actor, current, GROUND)
    return {**_briefing(studio, agent, tiers, parts, args.size), "resumed": args.resume}


def _resume(studio: Studio, actor: Actor, agent: Actor, args: Arguments) -> Entry:
    activation = lineage.require_live(studio, agent)
    if args.generation not in (None, lineage.number(activation)):
        message = f"The live generation is {lineage.number(activation)}, not {args.generation}."
        raise Refused(message, "If yours was closed meanwhile, stop, and tell a principal.")
    given = {name: generations.program_name(getattr(args, name)) for name in ("model", "harness")}
    fields = {
        name: value for name, value in given.items() if value not in ("", activation.text(name))
    }
    if "model" in fields:
        fields["previous_model"] = activation.text("model")
    event = Event(lineage.RESUMED, actor, activation.uid, {"agent": agent.uid, **fields})
    commit(studio, [edited(studio, activation, fields)], event)
    return activation


def _finish(studio: Studio, actor: Actor, agent: Actor, diagnostic: str) -> Result:
    activation = lineage.require_live(studio, agent)
    current = playbooks.read_run(studio, PLAYBOOK, activation.uid)
    if current is None or GROUND not in current.reached:
        fix = Fix("Run ", Call("boot", agent.name, "--resume"), ", and read it.")
        raise Refused(f"Generation {lineage.number(activation)} has had no briefing yet.", fix)
    if not lineage.says_something(diagnostic, QUESTION):
        raise Refused(
            "That self-diagnostic says nothing.",
            "Say in a sentence or more what you checked, and what is outdated or missing.",
        )
    owner = memories.of_agent(agent.name)
    if memories.load(studio, owner).fold_due(lineage.number(activation)):
        folding.require_folded(studio, agent)
    change = generations.with_writing(studio, activation, lineage.DIAGNOSTIC, diagnostic)
    current = milestones.reach(studio, actor, current, DIAGNOSE, changes=[change])
    _signal(studio, actor, agent, activation, current)
    return {**generations.summary(activation), "ready": True}


def _take_task(studio: Studio, agent: Actor, actor: Actor) -> Result:
    from ops import claiming, transitions

    if actor != agent:
        raise Refused(f"Only {agent.name} claims its tasks.", "Leave out --claim.")
    task = assignment.in_hand(studio, agent)
    while task is None and (best := assignment.next_for(studio, agent)):
        with suppress(transitions.Overtaken):
            task = claiming.claim(studio, agent, best)
    return {
        "task": assignment.of_task(studio, task) if task else None,
        "waiting": [] if task else why_none(studio, agent),
        "command": _command(studio),
    }


def _signal(
    studio: Studio, actor: Actor, agent: Actor, activation: Entry, current: PlaybookRun
) -> None:
    if SIGNAL not in current.reached:
        step = milestones.milestone(studio, actor, current, SIGNAL)
        data = {"agent": agent.uid, "generation": lineage.number(activation)}
        commit(studio, [step.change], Event(lineage.READY, actor, activation.uid, data), step.event)


def _briefing(
    studio: Studio, agent: Actor, tiers: boot_tiers.Tiers, parts: list[Part], size: int | None
) -> Result:
    size, card = size or tiers.size, lineage.status_card(studio, agent)
    activation = lineage.live(studio, agent)
    omitted = [
        Omission(part.name, f"{part.title}, skipped by a setting", part.source)
        for part in parts
        if part.name in tiers.skipped and part.lines
    ]
    omitted += situation.unshown_memories(studio, agent)
    text, left_out, included = briefing.compose(
        _heading(studio, agent, card, activation),
        [part for part in parts if part.name not in tiers.skipped],
        dict(_files(studio, tiers, size)),
        omitted,
        _next_step(studio, agent, card),
        size,
    )
    return {
        **(generations.summary(activation) if activation else {"agent": agent.name}),
        "ready": card["state"] == "active",
        "briefing": text,
        "size": size,
        "left_out": [omission._asdict() for omission in left_out],
        "reads": [{"path": path, "included": path in included} for path in tiers.reads],
        "claims": [claim._asdict() for claim in situation.transfer(studio, agent).claims],
    }


def _files(studio: Studio, tiers: boot_tiers.Tiers, size: int) -> Iterator[tuple[str, str]]:
    """The required reads that might fit. The others are listed for the agent to open."""
    for path in tiers.reads:
        if (studio.root / path).stat().st_size <= 4 * size:
            text = (studio.root / path).read_text(encoding="utf-8-sig", errors="replace")
            yield path, (frontmatter.split(text)[1] if path == "STUDIO.md" else text).strip()


def _heading(studio: Studio, agent: Actor, card: StatusCard, activation: Entry | None) -> str:
    lines = [f"# {agent.name}, generation {card['generation']} ({card['state']})"]
    if activation:
        model, before = activation.text("model")[:100], activation.text("previous_model")[:100]
        change = f", changed from {before}" if before else ""
        lines.append(f"Activation {activation.uid}. Model: {model}{change}.")
    lines.append(f"Run each tool as `{_command(studio)} … --as {agent.name}`.")
    if Path.cwd() != studio.root:
        lines.append(f"The Studio is {studio.root}. Paths below that are not whole begin there.")
    return "\n".join(lines)


def _command(studio: Studio) -> str:
    """One that runs from any folder."""
    if session.came_through_tropo():
        return "tropo TOOL"
    has_own = (studio.root / environment.INTERPRETER).exists()  # which any Python hands over to
    python = environment.SYSTEM_PYTHON if has_own else sys.executable
    return shlex.join([python, str(studio.kernel / "tools/TOOL.py")])


def _call(command: str, agent: str, tool: str, arguments: str) -> str:
    before, _, after = command.rpartition("TOOL")
    return f"`{before}{tool}{after} {arguments} --as {shlex.quote(agent)}`"


def _next_step(studio: Studio, agent: Actor, card: StatusCard) -> str:
    name, steps = agent.name, []
    if card["state"] == "booting":
        due = memories.load(studio, memories.of_agent(name)).fold_due(card["generation"])
        if due:
            steps.append(f"A fold is due, as {due}: run `memory fold`, then `memory ratify`.")
        finish = _call(_command(studio), name, "boot", '--diagnostic "…" --claim')
        steps.append(f"{QUESTION} Answer, to finish the boot and take your task: {finish}")
    elif card["state"] == "retiring":
        steps.append(f"Your retirement was interrupted. Finish it: `retire {name}`")
    elif card["state"] == "active":
        claim = _call(_command(studio), name, "next_task", "--claim")
        steps.append(f"Carry on with your messages and open work, or run {claim}.")
    else:
        start = _call(_command(studio), name, "boot", "--model MODEL")
        steps.append(f"No generation is live. Start one: {start}")
    return "\n".join(["## Next", *steps])


def _status_row(card: StatusCard) -> tuple[object, ...]:
    seen = (card["last_seen"] or "")[:16]
    return card["agent"], card["state"], card["generation"], card["model"], seen, card["role"]


def describe(result: Result) -> str:
    if "cards" in result:
        headings = ("Agent", "State", "Generation", "Model", "Last seen", "Role")
        return terminal.table([headings, *map(_status_row, result["cards"])])
    if "briefing" in result:
        return str(result["briefing"])
    ready = f"{result['agent']}, generation {result['generation']}, is ready."
    if "task" not in result:
        advice = "Answer your messages (`check_messages`), then take work (`next_task --claim`)."
        return f"{ready} {advice}"
    if result["task"] is None:
        return "\n  ".join([f"{ready} No task is ready.", *result["waiting"]])
    return "\n".join([ready, *_describe_task(result)])


def _describe_task(result: Result) -> Iterator[str]:
    task, call = result["task"], partial(_call, result["command"], result["agent"])
    yield 'Your task is {uid} "{title}".'.format(**task)
    if task["body"]:
        yield f"\n{task['body']}\n"
    yield from assignment.terms_of(task)
    if task["checks"]:
        yield f"Try the checks with {call('verify', task['uid'] + ' --dry-run')}."
        yield "They should fail without your change. Never weaken, skip or remove a test."
    yield "To hand in: " + call("transition", f'{task["uid"]} review --reason "What you did"')
    yield "That records the files as they are, committed or not. Someone else accepts it."
    retire = call("retire", '--transfer "…" --reflection "…"')
    yield f"Then take another with {call('next_task', '--claim')}, or end with {retire}."


TOOL = Tool(__file__, __doc__, declare, run, describe)

if __name__ == "__main__":
    TOOL.main()
