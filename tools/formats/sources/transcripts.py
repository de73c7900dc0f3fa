"""Reads a WebVTT or SubRip transcript into paragraphs, each with its time and speaker."""

import io
from pathlib import PurePosixPath

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from errors import BadInput
from formats.records import Record

PARAGRAPH_SECONDS = 60


def read(source: str, text: str) -> Record:
    format_ = "vtt" if text.startswith("WEBVTT") else "srt"
    try:
        cues = webvtt.from_buffer(io.StringIO(text), format=format_).captions
    except (MalformedFileError, MalformedCaptionError) as error:
        raise BadInput(f"not a WebVTT or SubRip transcript: {error}", "Export it again.") from error
    paragraphs: list[list[str]] = []
    speaker, began = None, 0
    for cue in cues:
        long_enough = cue.start_in_seconds - began >= PARAGRAPH_SECONDS
        if not paragraphs or cue.voice != speaker or long_enough:
            speaker, began = cue.voice, cue.start_in_seconds
            label = " ".join(filter(None, (cue.start.partition(".")[0], speaker)))
            paragraphs.append([f"**{label}**"])
        paragraphs[-1] += cue.text.split()
    speakers = list(dict.fromkeys(cue.voice for cue in cues if cue.voice))
    body = "\n\n".join(" ".join(words) for words in paragraphs) + "\n"
    fields = {"speakers": speakers} if speakers else {}
    return Record(source, source, "transcript", PurePosixPath(source).stem, body, fields)
