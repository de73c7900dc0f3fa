"""The parser of `autonomy` lines, against a second reading that uses no regular expression."""

import random
import time
import unicodedata

import pytest

from rules.work import grants

SEED, LINES, MOST_SECONDS = 8, 30_000, 3
LEVELS = ("locked", "gated", "open")
TAGS = ("docs", "Release", "été", "v1.2", "c++", "ci/cd", "हिन्दी", "a_b-c")
NOISE = (
    *("·", ";", ":", "#", ",", " ", "\t", "\n", ".", "|", "•", "'", '"', "\\", "\0", "x", "open"),
    *("\u00a0", "\u2003", "\u200b", "\u0301", "\u0387", "\u212a", "\ufeff", "\ud800", "\x1c"),
)


def sound_line(chance):
    clauses = [chance.choice(LEVELS)] * chance.randrange(2)
    for _ in range(chance.randrange(not clauses, 4)):
        tags = (f"#{tag}" for tag in chance.sample(TAGS, chance.randint(1, 3)))
        clauses.append(f"{chance.choice(LEVELS)}: {chance.choice([' ', ', ']).join(tags)}")
    chance.shuffle(clauses)
    return chance.choice([" · ", ";", " ; "]).join(clauses)


def damaged(chance, line):
    for _ in range(chance.randrange(4)):
        at = chance.randrange(len(line) + 1)
        line = line[:at] + chance.choice(["", *NOISE]) + line[at + chance.randrange(3) :]
    return line


def is_tag(word):
    kinds = ["L" if c in "_-+" else c if c in "./" else unicodedata.category(c)[0] for c in word]
    return word[0] == "#" and set(kinds[1:]) <= set("LMN./") and kinds[-1] in "LMN"


def second_reading(line):
    """Each level with its number of tags, or None for a malformed line."""
    found = []
    for clause in line.replace("·", ";").split(";"):
        level, colon, rest = (part.strip() for part in clause.partition(":"))
        tags = rest.replace(",", " ").split()
        is_ragged = (colon and not tags) or rest != rest.strip(",")
        if level.lower() not in LEVELS or is_ragged or not all(map(is_tag, tags)):
            return None
        found.append((level.lower(), bool(tags)))
    return found if sum(not has_tags for _, has_tags in found) <= 1 else None


def reading(line):
    """A closed line is a ValueError with a cause. Anything else that is raised fails the test."""
    try:
        return [(clause.level, bool(clause.tags)) for clause in grants.parse(line)]
    except ValueError as cause:
        assert type(cause) is ValueError
        assert str(cause).encode()
        return None


def test_a_line_is_read_whole_or_closed():
    chance, deadline = random.Random(SEED), time.monotonic() + MOST_SECONDS
    for _ in range(LINES):
        sound = sound_line(chance)
        line = damaged(chance, sound)
        assert reading(sound), ascii(sound)
        assert reading(line) == second_reading(line), ascii(line)
        if time.monotonic() > deadline:
            break


@pytest.mark.parametrize(
    "line",
    [
        "open: #\u00a0docs",  # was read as a default of open
        "open · locked: #docs\u00a0release",  # lost its second word
        # Each of these locked a tag that no task has, and so left the real one open.
        "open · locked: #release\u200b",
        "open · locked: #release.",
        "open · locked: #release|gated",
        "open · locked: #release\0",
    ],
)
def test_what_the_fuzzer_found_closes_the_line(line):
    assert reading(line) is None
