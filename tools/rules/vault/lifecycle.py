"""An entry starts where its capsule says, moves as it allows, and passes its gates."""

from collections.abc import Iterator

from common.studio import Studio
from errors import Objection
from rules import ERROR, Check, Gate, Problem, Write, declared


def named_gates() -> dict[str, Gate]:
    return {name: gate for gates in declared("GATES") for name, gate in gates.items()}


def follows_lifecycle(studio: Studio, write: Write) -> Iterator[Objection]:
    capsule = studio.capsule(write.after.type)
    source, target = write.before.status if write.before else "", write.after.status
    if not capsule.moves or source == target:
        return
    # A new entry, or one whose status means nothing, stands at the start.
    if source not in capsule.moves:
        source = capsule.start
    if target != source and target not in capsule.moves[source]:
        onward = ", ".join(capsule.moves[source])
        yield Objection(
            f"A {capsule.name} cannot go from {source} to {target}.",
            f"From {source} it can go to: {onward}." if onward else f"{source} is final.",
        )
        return
    gates = named_gates()
    for name in capsule.gates_for(source, target):
        if name in gates:
            yield from gates[name](studio, write)
        else:
            yield Objection(f"The gate `{name}` does not exist.", f"Correct {capsule.path}.")


def unknown_gates(studio: Studio) -> Iterator[Problem]:
    known = named_gates()
    for capsule in studio.capsules.values():
        named = {name for names in capsule.gates.values() for name in names}
        for name in sorted(named - known.keys()):
            fix = f"Use one of: {', '.join(sorted(known))}."
            yield Problem(capsule.path, f"the gate `{name}` does not exist", fix, "lifecycle")


GUARDS = [follows_lifecycle]
CHECKS = [
    Check("capsule.unknown-gate", ERROR, "A capsule names a gate that no rule has", unknown_gates)
]
