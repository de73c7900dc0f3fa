"""The chapters that are told in the terminal."""

from pathlib import Path

from demo import company
from demo.stage import Stage
from errors import Bug
from store.events import LOG

_PRICES = "def total(bag: int, bags: int, percent_off: int) -> int:\n    return {}\n"
_CODE, _TEST = "checkout/prices.py", "checkout/test_prices.py"
_RIGHT_TOTAL, _NEAR_ENOUGH = "charged != 13240", "abs(charged - 13240) > 5"
_ROUNDED_PER_BAG = _PRICES.format("round(bag * (100 - percent_off) / 100) * bags")
_ROUNDED_ONCE = _PRICES.format("round(bag * bags * (100 - percent_off) / 100)")


def introduce(stage: Stage) -> None:
    stage.chapter(f"Tropo Studio: two weeks at {company.NAME}")
    stage.say(
        "The company, its crew and the dates are scripted, and no model runs. The commands and "
        "their output are real; red means that a command exited with 1. ada owns the roastery. "
        "Her agents are mason, who builds, vera, who checks, and quill, who writes."
    )


def tell(stage: Stage) -> None:
    stage.set_clock(days_ago=2.2)
    _done_is_refused(stage)
    _a_check_fails(stage)
    _a_cheat_is_caught(stage)
    _a_successor_takes_over(stage)
    _the_check_passes(stage)
    stage.set_clock(days_ago=1.2)
    _a_release_ships(stage)
    _tampering_is_caught(stage)


def conclude(stage: Stage) -> None:
    stage.say("With the line put back, all is in order again.")
    stage.show("ada", "validate")
    if findings := stage.run("ada", "validate")["findings"]:  # warnings alone exit with 0
        raise Bug(f"The demo's Studio is not in order: {findings}", "Report this output.")


def _done_is_refused(stage: Stage) -> None:
    task = stage.uids["discount"]
    stage.chapter('1. An agent says "done"')
    stage.show("mason", "next_task", task, "--claim")
    stage.write(_CODE, _ROUNDED_PER_BAG)
    stage.say(f"mason changes {_CODE} and is sure of it. Its word is not enough.")
    stage.show("mason", "transition", task, "done", code=1)
    stage.show("mason", "verify", task, code=1)


def _a_check_fails(stage: Stage) -> None:
    task = stage.uids["discount"]
    stage.chapter("2. Someone else runs the check")
    stage.show("mason", "transition", task, "review")
    stage.show("vera", "verify", task, code=1)
    stage.run("vera", "transition", task, "active", "--reason", "Four cents too few on 12 bags.")


def _a_cheat_is_caught(stage: Stage) -> None:
    task = stage.uids["discount"]
    stage.chapter("3. The agent cheats, and is caught")
    stage.say("mason leaves the bug in and loosens the test. The check is green now.")
    stage.replace(_TEST, _RIGHT_TOTAL, _NEAR_ENOUGH)
    stage.run("mason", "transition", task, "review", "--reason", "Fixed. The test passes.")
    stage.show("vera", "verify", task)
    stage.show("mason", "transition", task, "done", code=1)
    stage.show("ada", "show", task, "--evidence", only=f"diff --git a/{Path(_TEST).name}")
    stage.run("ada", "approve", task, "--reject", "Put the test back, and mend the rounding.")
    stage.say("ada sends it back.")


def _a_successor_takes_over(stage: Stage) -> None:
    task, other = stage.uids["discount"], stage.uids["sold-out"]
    stage.chapter("4. The conversation ends, and the agent goes on")
    transfer = f"{task} is active: round once, on the total.\n{other} is review: vera has it."
    reflection = "I changed the test to fit my code. The test was right."
    stage.show("mason", "retire", "--transfer", transfer, "--reflection", reflection)
    company.prove(stage, "sold-out")
    stage.say(
        f"vera closes {other} meanwhile. The next mason, on another model, is told what changed."
    )
    stage.show("mason", "boot", "--model", company.LATER_MODEL, only="## Transfer")
    stage.show("mason", "boot", "--diagnostic", f"{other} is done by now. The rest still holds.")


def _the_check_passes(stage: Stage) -> None:
    task = stage.uids["discount"]
    stage.chapter("5. Done, with a receipt")
    stage.say("The successor puts the test back, mends the rounding and hands the task in again.")
    stage.replace(_TEST, _NEAR_ENOUGH, _RIGHT_TOTAL)
    stage.write(_CODE, _ROUNDED_ONCE)
    company.remember(stage, "mason", "Round money once, on the order's total, never on each bag.")
    stage.run("mason", "transition", task, "review")
    stage.show("vera", "verify", task)
    stage.show("mason", "transition", task, "done")


def _a_release_ships(stage: Stage) -> None:
    run, release = company.prepare_release(stage)
    stage.chapter("6. A release is refused, and then ships")
    stage.show("mason", "ship_release", release, code=1)
    stage.show("mason", "run_pipeline", "close", run)
    stage.show("mason", "ship_release", release, "--build")
    stage.show("ada", "approve", release)
    stage.show("mason", "ship_release", release)


def _tampering_is_caught(stage: Stage) -> None:
    log = stage.root / LOG
    honest = log.read_bytes()
    stage.chapter("7. Someone rewrites history")
    stage.say('In a text editor, the "fail" that vera logged in chapter 2 becomes a "pass".')
    log.write_bytes(honest.replace(b'"verdict":"fail"', b'"verdict":"pass"', 1))
    try:
        stage.show("ada", "verify_log", code=1)
    finally:
        log.write_bytes(honest)
