"""Decide which of the edited blocks or rows is which of the original ones."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from formats.word.model import Block, Paragraph, Row

Item = Block | Row
NEAR = 0.3  # share of words by which an edited block is known in its own place
FAR = 0.6  # and when it has also moved


def align(old: Sequence[Item], new: Sequence[Item]) -> tuple[dict[int, int], set[int]]:
    """For each new index its old one, if it has one; and the new indexes that have moved."""
    pairs, gaps = unchanged(old, new)
    lost = [i for olds, _ in gaps for i in olds]
    found = [j for _, news in gaps for j in news]
    twins: dict[object, list[int]] = {}
    for i in lost:
        twins.setdefault(old[i].shown, []).append(i)
    for j in found:
        if same := twins.get(new[j].shown):
            pairs[j] = same.pop(0)
    for olds, news in gaps:
        if len(olds) == len(news):  # the common case, and linear however many have changed
            for i, j in zip(olds, news, strict=True):
                _pair_alike(old, new, [i], [j], 0.8, pairs)
    _pair_alike(old, new, lost, found, FAR, pairs)
    for olds, news in gaps:
        _pair_alike(old, new, olds, news, NEAR, pairs)
    order = [pairs[j] for j in sorted(pairs)]
    runs = SequenceMatcher(None, sorted(order), order, autojunk=False).get_matching_blocks()
    staying = {i for run in runs for i in order[run.b : run.b + run.size]}
    moved = {j for j, i in pairs.items() if i not in staying}
    _pair_rewritten(old, new, pairs, moved)
    return pairs, moved


def unchanged(
    old: Sequence[Item], new: Sequence[Item]
) -> tuple[dict[int, int], list[tuple[range, range]]]:
    """The pairs that are the same and in order, and the stretches between them."""
    codes: dict[object, int] = {}
    before, after = ([codes.setdefault(x.shown, len(codes)) for x in side] for side in (old, new))
    # What occurs once is matched first. Blocks that read alike may look different, and the longest
    # match alone would pair an untouched one with its neighbour.
    once = Counter(before), Counter(after)
    olds, news = (
        [at for at, code in enumerate(side) if once[0][code] == once[1][code] == 1]
        for side in (before, after)
    )
    pairs = _matches(before, after, olds, news)
    for gap in _gaps(pairs, len(old), len(new)):
        pairs |= _repeats(before, after, *gap)
    return pairs, _gaps(pairs, len(old), len(new))


def _matches(
    before: list[int], after: list[int], olds: Sequence[int], news: Sequence[int]
) -> dict[int, int]:
    matcher = SequenceMatcher(None, [before[i] for i in olds], [after[j] for j in news], False)
    runs = matcher.get_matching_blocks()
    return {news[run.b + n]: olds[run.a + n] for run in runs for n in range(run.size)}


def _repeats(before: list[int], after: list[int], olds: range, news: range) -> dict[int, int]:
    """Match one stretch, leaving each item in its place unless more is matched otherwise."""
    pairs = {}
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while olds and news and before[olds[end]] == after[news[end]]:
            pairs[news[end]] = olds[end]
            olds, news = olds[rest], news[rest]
    in_place = {j: i for i, j in zip(olds, news, strict=False) if before[i] == after[j]}
    return pairs | max(in_place, _matches(before, after, olds, news), key=len)


def _gaps(pairs: dict[int, int], olds: int, news: int) -> list[tuple[range, range]]:
    edges = pairwise([(-1, -1), *sorted(pairs.items()), (news, olds)])
    stretches = ((range(i1 + 1, i2), range(j1 + 1, j2)) for (j1, i1), (j2, i2) in edges)
    return [stretch for stretch in stretches if any(map(len, stretch))]


def words(text: str) -> set[str]:
    # Chinese and Japanese have no spaces, so there each character counts as a word.
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.lower()))


def likeness(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _pair_alike(
    old: Sequence[Item],
    new: Sequence[Item],
    olds: Sequence[int],
    news: Sequence[int],
    least: float,
    pairs: dict[int, int],
) -> None:
    taken = set(pairs.values())
    before = {i: words(old[i].text) for i in olds if i not in taken}
    after = {j: words(new[j].text) for j in news if j not in pairs}
    scores = [
        (-score, abs(i - j), i, j)
        for i in before
        for j in after
        if type(old[i]) is type(new[j]) and (score := likeness(before[i], after[j])) >= least
    ]
    for _, _, i, j in sorted(scores):
        if i not in taken and j not in pairs:
            pairs[j] = i
            taken.add(i)


def _pair_rewritten(
    old: Sequence[Item], new: Sequence[Item], pairs: dict[int, int], moved: set[int]
) -> None:
    """What stands in the place of something of its own kind is a rewrite, and keeps its look."""
    taken = set(pairs.values())
    fixed = [(j, pairs[j]) for j in sorted(pairs) if j not in moved]
    for (j1, i1), (j2, i2) in pairwise([(-1, -1), *fixed, (len(new), len(old))]):
        free = [i for i in range(i1 + 1, i2) if i not in taken]
        for j in range(j1 + 1, j2):
            match = next((i for i in free if _kind(old[i]) == _kind(new[j])), None)
            if j not in pairs and match is not None:
                pairs[j] = match
                free = free[free.index(match) + 1 :]


def _kind(item: Item) -> object:
    return item.role if isinstance(item, Paragraph) else type(item)
