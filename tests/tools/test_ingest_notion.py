"""Notion exports, in the layouts that Notion has used."""

import csv
import io
import zipfile

import pytest

import samples
from ingested import counts, knowledge
from samples import write_tree

TOOLS, SAW, OTHER_SAW, SHED = (f"{n}{'0' * 30}{n}" for n in "1234")


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def workshop(folder="Tools/", state="sharp"):
    shed = f"Shed, old (https://www.notion.so/Shed-old-{SHED}?pvs=21)"
    return {
        f"Shed, old {SHED}.md": f"# Shed, old\n\n[Tools](Tools%20{TOOLS}.csv)\n",
        f"Tools {TOOLS}_all.csv": (
            "\ufeffName,State,Tags,Kept in,status\r\n"
            f'Saw,blunt,,,\r\nSaw,{state},"wood, hand","{shed}",done\r\n'
            'Awl [2],"bent\nbadly",,,\r\n'
        ),
        f"{folder}Saw {SAW}.md": (
            f"# Saw\n\nState: {state}\nTags: wood, hand\n"
            f"Kept in: Shed, old (../Shed,%20old%20{SHED}.md)\nstatus: done\n\nOil it.\n"
        ),
        f"{folder}Saw {OTHER_SAW}.md": "# Saw\n\nState: blunt\n",
        "Untitled 9999-9999_all.csv": "Name,State\nSaw,blunt\nAwl [2],\n",
    }


def by_key(studio):
    listed = studio.run("query", "--type", "knowledge")["entries"]
    shown = [studio.run("show", entry["uid"]) for entry in listed]
    return {s["fields"]["source_key"]: {**s["fields"], "body": s["body"]} for s in shown}


def test_a_notion_export_keeps_links_and_follows_a_renamed_page(studio, tmp_path):
    export = tmp_path / "export.zip"
    export.write_bytes(zipped({"Part-1.zip": zipped(samples.NOTION)}))
    studio.run("ingest", export)
    entries = knowledge(studio)
    assert f"[Leave]({entries['Leave']['uid']}.md)" in entries["Handbook"]["body"]
    assert entries["Tools"]["body"].endswith(f"[Saw]({entries['Saw']['uid']}.md) | sharp \\| new |")
    export.write_bytes(zipped({f"Rest {'b' * 32}.md": "# Rest\n"}))
    studio.run("ingest", export)
    assert knowledge(studio)["Rest"]["uid"] == entries["Leave"]["uid"]


@pytest.mark.parametrize("folder", ["Tools/", f"Tools {TOOLS}/", "Tools 1000-0001/", ""])
def test_each_row_is_one_entry_with_its_properties_and_relations(studio, tmp_path, folder):
    assert studio.run("ingest", write_tree(tmp_path / "in", workshop(folder)))["added"] == 6
    entries = by_key(studio)
    saw, table, awl = entries[SAW], entries[f"{TOOLS}.csv"], entries[f"{TOOLS} Awl [2] 1"]
    properties = {"State": "sharp", "Tags": "wood, hand", "Kept in": "Shed, old", "status": "done"}
    assert saw["source_fields"] == {"database": "Tools", "properties": properties}
    assert (saw["tags"], saw["status"]) == (["wood", "hand"], "filed")
    assert entries[OTHER_SAW]["source_fields"]["properties"] == {"State": "blunt"}
    assert awl["source_fields"]["properties"] == {"State": "bent\nbadly"}
    shed = f"[Shed, old]({entries[SHED]['uid']}.md)"
    assert f"Kept in: {shed}\nstatus: done\n\nOil it." in saw["body"]
    assert f"| [Saw]({saw['uid']}.md) | sharp | wood, hand | {shed} | done |" in table["body"]
    assert f"| [Awl (2)]({awl['uid']}.md) | bent badly |" in table["body"]
    assert f"[Tools]({table['uid']}.md)" in entries[SHED]["body"]
    assert studio.errors() == []


@pytest.mark.parametrize(
    "form", ["parts in a zip", "parts in a folder", "unpacked", "zipped again"]
)
def test_an_export_reads_the_same_however_far_it_was_unpacked(studio, tmp_path, form):
    files = [(f"Export-1f/Private & Shared/{name}", text) for name, text in workshop().items()]
    parts = {f"Export-1f-Part-{n + 1}.zip": zipped(dict(files[n::2])) for n in range(2)}
    again = {f"a/{name}": part for name, part in parts.items()} | {f"__MACOSX/._{SAW}.md": b"\xff"}
    export = {
        "parts in a zip": lambda: studio.write(tmp_path / "in.zip", zipped(parts)),
        "parts in a folder": lambda: write_tree(tmp_path / "in", parts),
        "unpacked": lambda: write_tree(tmp_path / "in", dict(files)),
        "zipped again": lambda: studio.write(tmp_path / "in.zip", zipped(again)),
    }[form]()
    result = studio.run("ingest", export)
    assert (result["added"], result["skipped"]) == (6, [])
    assert by_key(studio)[SAW]["source_fields"]["database"] == "Tools"


def test_a_later_export_under_another_name_updates_the_rows_that_changed(studio, tmp_path):
    first = studio.write(tmp_path / "first.zip", zipped(workshop()))
    source = studio.run("ingest", first)["sources"][0]["uid"]
    studio.run("edit", by_key(studio)[SAW]["uid"], "--set", "title=Tenon saw")
    later = studio.write(tmp_path / "later.zip", zipped(workshop(f"Tools {TOOLS}/", "rusty")))
    result = studio.run("ingest", later)
    assert counts(result) == (0, 2, 4, 0)
    assert result["sources"] == [{"uid": source, "location": later.as_posix()}]
    saw = by_key(studio)[SAW]
    assert (saw["title"], saw["source_fields"]["properties"]["State"]) == ("Tenon saw", "rusty")
    assert counts(studio.run("ingest")) == (0, 0, 6, 0)


def test_an_export_of_other_pages_is_another_source(studio, tmp_path):
    studio.run("ingest", write_tree(tmp_path / "one", workshop()))
    assert studio.run("ingest", write_tree(tmp_path / "two", samples.NOTION))["added"] == 4
    assert len(studio.run("query", "--type", "source")["entries"]) == 2


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_a_table_that_a_spreadsheet_saved_again_reads_the_same(
    studio, tmp_path, delimiter, quoting
):
    files = {name: text.replace("State", "State, now") for name, text in workshop().items()}
    tables = [name for name in files if name.endswith(".csv")]
    files |= {name: files[name].replace("State, now", '"State, now"') for name in tables}
    studio.run("ingest", write_tree(tmp_path / "in", files))
    clean = by_key(studio)
    for name in tables:
        saved, rows = io.StringIO(), csv.reader(io.StringIO(files[name].lstrip("\ufeff")))
        csv.writer(saved, delimiter=delimiter, quoting=quoting).writerows(rows)
        files[name] = saved.getvalue()
    assert studio.run("ingest", write_tree(tmp_path / "in", files))["unchanged"] == 6
    assert by_key(studio) == clean


@pytest.mark.parametrize("rest", ["\nSaw\n", ",State\nSaw; old,blunt\n", ",State\nSaw\n"])
def test_a_semicolon_in_a_columns_name_is_only_text(studio, tmp_path, rest):
    table = f"Name; kind{rest}"
    studio.run("ingest", write_tree(tmp_path / "in", {f"Tools {TOOLS}.csv": table}))
    assert by_key(studio)[f"{TOOLS}.csv"]["body"].startswith("| Name; kind |")


def test_a_table_that_fits_no_separator_is_skipped_with_the_cause(studio, tmp_path):
    files = workshop() | {f"Tools {TOOLS}_all.csv": "Name;State;Tags\nSaw;blunt, bent\n"}
    printed = studio.text("ingest", write_tree(tmp_path / "in", files)).out
    assert "separated by ';'" in printed
    assert f"{TOOLS}.csv" not in by_key(studio)
