"""The `studio` fixture holds every test's log to our rules. These hold the rules themselves."""

import json

import pytest
from jsonschema import Draft7Validator

from cloud_events import assert_is_cloud_event
from harness import SHARED_DATA
from writers import WRITERS, logged

PUBLISHED = SHARED_DATA / "cloudevents.schema.json"

SPOILT = [
    *({name: None} for name in ("id", "source", "specversion", "type", "time")),
    *({name: ""} for name in ("id", "type", "subject")),
    *({name: 7} for name in ("id", "type", "subject", "datacontenttype", "dataschema")),
    {"specversion": "0.3"},
    {"source": "create"},
    {"time": "2026-03-01 09:30"},
    {"actorName": "ada"},
    {"a" * 21: "long"},
    {"actorname": "two\nlines"},
    {"actorname": ["ada"]},
    {"clock": 2**31},
    {"clock": 1.5},
]


def test_our_rules_refuse_each_kind_of_bad_event(studio):
    good = studio.events()[-1]
    assert_is_cloud_event(json.dumps(good).encode())
    for change in SPOILT:
        bad = {name: value for name, value in (good | change).items() if value is not None}
        with pytest.raises(AssertionError):
            assert_is_cloud_event(json.dumps(bad).encode())


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published CloudEvents schema is not here")
@pytest.mark.parametrize("tool", WRITERS)
def test_what_a_tool_logs_passes_the_published_schema(studio, tool):
    schema = Draft7Validator(json.loads(PUBLISHED.read_text()))
    call = WRITERS[tool](studio)
    before = len(logged(studio))
    studio.text(tool, *call.arguments, by=call.by)
    events = logged(studio)
    assert len(events) > before
    assert not schema.is_valid({})
    assert [error.message for event in events for error in schema.iter_errors(event)] == []
