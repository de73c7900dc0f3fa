"""The validator compares the kernel with its manifest."""

import json

HUB = ".tropo/hubs/work.md"


def test_the_validator_reports_kernel_edits(studio):
    hub = studio.root / HUB
    hub.write_bytes(hub.read_bytes().replace(b"\n", b"\r\n"))
    assert studio.findings("kernel") == []
    hub.write_text(hub.read_text() + "Mine.\n")
    (studio.root / ".tropo/vault_template/.gitignore").unlink()
    assert [f["check"] for f in studio.findings("kernel")] == ["kernel.edited"] * 2
    manifest = json.loads((studio.root / ".tropo/MANIFEST.json").read_text())
    del manifest["files"][HUB]
    studio.write(".tropo/MANIFEST.json", json.dumps(manifest))
    assert [f["check"] for f in studio.findings("kernel")] == ["kernel.manifest"]


def test_a_file_added_to_the_kernel_is_reported(studio):
    studio.write(".tropo/mine.txt", "Mine.")
    assert [f["check"] for f in studio.findings()] == ["kernel.foreign"]
