"""What CloudEvents 1.0 asks of a line of the log, and what we promise beyond that."""

import json
import re

from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent

REQUIRED = ("specversion", "id", "source", "type", "time")
TEXT = (*REQUIRED, "subject", "datacontenttype", "dataschema")


def assert_is_cloud_event(line):
    event = json.loads(line)
    assert [name for name in REQUIRED if name not in event] == []
    assert [name for name in TEXT if not isinstance(event.get(name, ""), str)] == []
    assert event["specversion"] == "1.0"
    assert re.fullmatch(r"/tools/\w+", event["source"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", event["time"])
    for name, value in event.items():
        assert re.fullmatch(r"[a-z0-9]{1,20}", name)
        if name != "data":
            assert _is_attribute(value), name
    assert JSONFormat().read(CloudEvent, line).get_id() == event["id"]


def _is_attribute(value):
    if isinstance(value, str):
        return value != "" and value.isprintable()
    return isinstance(value, int) and 0 <= value < 2**31
