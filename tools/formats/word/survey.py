"""List what a document holds that its markdown does not show, for whoever edits the markdown."""

from collections import Counter

from formats.word.editor import tracked_change
from formats.word.model import quoted
from formats.word.ooxml import W, above, every, text_of
from formats.word.package import Package
from formats.word.read import describe_control, text_boxes
from formats.word.styles import with_id


def survey(package: Package) -> list[str]:
    body, lines = package.body, []
    for reference in every(body, "commentReference"):
        comment = with_id(
            package.companion("comments"), "comment", "id", reference.get(W + "id", "")
        )
        if comment is not None and (paragraph := above(reference, "p")) is not None:
            said = " ".join(map(text_of, every(comment, "p")))
            author = comment.get(W + "author") or "nobody"
            lines.append(f"Comment by {author} in {quoted(text_of(paragraph))}: {said}")
    kinds = {"ins": "Inserted", "del": "Deleted", "moveTo": "Moved"}
    for tag, verb in kinds.items():
        lines += [f"{verb} as a {tracked_change(x)}" for x in every(body, tag) if text_of(x)]
    lines += [f"Content control {describe_control(each)}" for each in every(body, "sdt")]
    boxes = (box for paragraph in every(body, "p") for box in text_boxes(paragraph))
    lines += [f"Text box {quoted(text_of(box))}" for box in boxes]
    codes = [each.text or "" for each in every(body, "instrText")]
    codes += [each.get(W + "instr", "") for each in every(body, "fldSimple")]
    fields = Counter(word for code in codes for word in code.split()[:1] if word.isupper())
    lines += [f"Field {code} ({count})" for code, count in fields.items()]
    for kind, part, _ in package.relationships(package.main).values():
        if kind in ("header", "footer") and part in package.parts:
            text = " ".join(map(text_of, every(package.xml(part), "p")))
            if text.strip():
                lines.append(f"{kind.title()}: {text}")
    return [" ".join(line.split()) for line in lines]
