"""Word files for the tests, written as Word writes them, and ways to look inside the results."""

import io
import struct
import subprocess
import zipfile
import zlib
from functools import cache
from pathlib import Path

import docx
import pytest
from docx.shared import Cm, Pt, RGBColor
from lxml import etree

from formats.word.ooxml import W
from formats.word.package import Package, Relationship
from formats.word.patch import patch
from formats.word.read import read
from formats.word.render import render

PUBLIC = sorted((Path(__file__).parents[3] / "shared/data/docx").glob("*.docx"))
public_files = pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.stem)

NAMESPACES = (
    f'xmlns:w="{W[1:-1]}" xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)
REVIEW = 'w:author="Reviewer" w:date="2026-03-02T09:00:00Z"'
UNDERLINE = '<w:u w:val="single"/>'
SITES = ("Alder Weir", "Brook Lane", "Cold Harbour", "Dyers Reach", "East Sluice", "Fen Gate")
ASSETS = ["pump", "penstock", "trash screen", "level gauge", "standby generator"]


def png(width=240, height=80):
    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    line = b"\0" + b"".join(bytes((30, x * 255 // width, 160)) for x in range(width))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(line * height))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style="", properties=""):
    named = f'<w:pStyle w:val="{style}"/>' if style else ""
    inner = "".join(each if each.startswith("<") else run(each) for each in runs)
    return f"<w:p><w:pPr>{named}{properties}</w:pPr>{inner}</w:p>"


def field_edge(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def field_start(code):
    code = f'<w:r><w:instrText xml:space="preserve"> {code} </w:instrText></w:r>'
    return field_edge("begin") + code + field_edge("separate")


def field(code, result):
    return field_start(code) + run(result) + field_edge("end")


def control(title, inner, properties=""):
    head = f'<w:sdtPr><w:alias w:val="{title}"/>{properties}</w:sdtPr>'
    return f"<w:sdt>{head}<w:sdtContent>{inner}</w:sdtContent></w:sdt>"


def elements(xml):
    return list(etree.fromstring(f"<w:body {NAMESPACES}>{xml}</w:body>"))


def saved(document):
    """Without the hundred table styles of python-docx's template, which only slow the tests."""
    for style in document.styles.element.xpath("w:style[@w:type='table']"):
        if style.styleId not in ("TableNormal", "LightGrid-Accent1"):
            style.delete()
    for key, link in list(document.part.rels.items()):
        if link.reltype.endswith("stylesWithEffects"):
            del document.part.rels[key]
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


@cache
def small(*blocks):
    package = Package(saved(docx.Document()))
    package.body[:0] = elements("".join(blocks))
    return package.save()


def _append(document, *blocks):
    for element in elements("".join(blocks)):
        document.element.body[-1].addprevious(element)


def _table(document, rows):
    table = document.add_table(len(rows), len(rows[0]), "Light Grid Accent 1")
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return table


def _front(document, sites):
    document.add_heading("Flood defence inspection report", 0)
    bound = '<w:dataBinding w:xpath="/report/number" w:storeItemID="{0}"/>'
    client = control("Client", run("Lowland Drainage Board"))
    contents = [
        paragraph(
            *([field_start(r'TOC \o "1-1" \h')] if index == 0 else []),
            f'<w:hyperlink w:anchor="site{index}">{run(site)}<w:r><w:tab/></w:r>'
            f"{field(f'PAGEREF site{index}', str(index + 3))}</w:hyperlink>",
        )
        for index, site in enumerate(sites)
    ]
    _append(
        document,
        paragraph("Prepared for ", client, " under order ", control("Order", run("X417"), bound)),
        control("Contents", "".join(contents) + paragraph(field_edge("end"))),
        paragraph('<w:r><w:br w:type="page"/></w:r>'),
        paragraph("Summary", style="Heading1"),
        paragraph(
            "The defences are ",
            run("broadly ", '<w:b/><w:color w:val="007A33"/>'),
            run("sou", '<w:b/><w:color w:val="007A33"/>'),
            '<w:proofErr w:type="spellStart"/>',
            run("nd", '<w:b/><w:color w:val="007A33"/>'),
            ", but two outfalls need ",
            run("urgent", '<w:highlight w:val="yellow"/>'),
            " work before winter.",
            '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
            '<w:footnoteReference w:id="1"/></w:r>',
            " Silt has built up at ",
            run("every intake", '<w:rFonts w:ascii="Georgia"/><w:u w:val="single"/>'),
            " since the last survey.",
        ),
    )
    payment = document.add_paragraph("Repairs should start within ")
    document.add_comment(payment.add_run("thirty days"), "Is that realistic?", "Reviewer")
    payment.add_run(" of approval.")
    _append(
        document,
        paragraph(
            "The budget is ",
            f'<w:del w:id="901" {REVIEW}><w:r><w:delText>ample</w:delText></w:r></w:del>',
            f'<w:ins w:id="902" {REVIEW}>{run("barely adequate")}</w:ins>',
            " for this programme.",
        ),
        paragraph("Costs are set out in ", field(r"REF costs \h", "Table 1"), " below."),
        paragraph(
            "Discharge follows ", "<m:oMath><m:r><m:t>Q=Av</m:t></m:r></m:oMath>", " throughout."
        ),
        paragraph(
            "Guidance is on the ",
            f'<w:hyperlink r:id="rId900">{run("agency website", UNDERLINE)}</w:hyperlink>',
            " and in the depot.",
        ),
        paragraph(
            "Keep gates locked.",
            '<w:r><w:pict><v:rect style="width:200pt;height:40pt"><v:textbox><w:txbxContent>'
            f"{paragraph('Never enter a culvert alone')}"
            "</w:txbxContent></v:textbox></v:rect></w:pict></w:r>",
        ),
    )
    document.add_picture(io.BytesIO(png()), Cm(6))
    mark = '<w:bookmarkStart w:id="800" w:name="costs"/>', '<w:bookmarkEnd w:id="800"/>'
    caption = mark[0], "Table ", field("SEQ Table", "1"), mark[1], ": Costs"
    _append(document, paragraph(*caption, style="Caption"))
    costs = [["Phase", "Work", "Cost"], ["First", "Dredging", "41,000"], ["", "Piling", "96,500"]]
    table = _table(document, [*costs, ["Later", "Fencing", "7,200"], ["Total", "", "144,700"]])
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(4, 0).merge(table.cell(4, 1))


def _site(document, index, site):
    start = f'<w:bookmarkStart w:id="{index + 810}" w:name="site{index}"/>'
    end = f'<w:bookmarkEnd w:id="{index + 810}"/>'
    _append(document, paragraph(start, site, end, style="Heading1"))
    for count, asset in enumerate(ASSETS, index * 5 + 1):
        document.add_heading(f"The {asset} at {site}", 2)
        text = document.add_paragraph(f"Asset {count} was inspected on day {count % 9 + 1}. The ")
        text.add_run(asset).italic = True
        text.add_run(f" has run for {count * 130} hours and its condition is ")
        text.add_run(["good", "fair", "poor"][count % 3]).font.color.rgb = RGBColor(160, 0, 0)
        text.add_run(
            ". Fixings were checked for corrosion, seals for weeping, and the access route for "
            "slips and overgrowth. Nothing found here would stop it working in a one-in-fifty "
            "flood, provided that the actions listed are carried out in good time."
        )
        document.add_paragraph(f"Clear debris around asset {count}", "List Bullet")
        document.add_paragraph(f"Photograph asset {count} afterwards", "List Bullet 2")
        document.add_paragraph(f"Repaint the handrail of asset {count}", "List Bullet")
    document.add_paragraph(f"Isolate the supply at {site}", "List Number")
    document.add_paragraph(f"Test the alarm at {site}", "List Number")
    readings = [[f"{site} {asset}", f"{index + n}.{n} m"] for n, asset in enumerate(ASSETS)]
    _table(document, [["Asset", "Level"], *readings])
    document.add_paragraph(f"The keeper of {site} reports no flooding this year.", "Quote")


@cache
def report(sites=SITES[:2]):
    """An inspection report with much that markdown cannot say; long when it has all sites."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Inspection report"
    document.sections[0].footer._element.extend(elements(paragraph("Page ", field("PAGE", "1"))))
    _front(document, sites)
    for index, site in enumerate(sites):
        _site(document, index, site)
    document.add_section()
    document.add_heading("Appendix", 1)
    document.add_paragraph("Levels are in metres above datum; 水位は基準面からの高さです。")
    package = Package(saved(document))
    link = Relationship("hyperlink", "https://example.org/guidance", external=True)
    package.relate(package.main, link, "rId900")
    note = paragraph("<w:r><w:footnoteRef/></w:r>", " Winter begins on the first of November.")
    package.ensure_companion("footnotes").extend(
        elements(f'<w:footnote w:id="1">{note}</w:footnote>')
    )
    return package.save()


@cache
def house_style(*paragraphs):
    document = docx.Document()
    document.styles["Normal"].font.name = "DejaVu Sans"
    document.styles["Heading 1"].font.size = Pt(25)
    document.sections[0].left_margin = Cm(4.5)
    header = document.sections[0].header.paragraphs[0]
    header.add_run().add_picture(io.BytesIO(png(60, 20)))
    header.add_run(" House of {{ti")
    header.add_run("tle}}")
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


@cache
def markdown_of(data):
    return render(read(Package(data)))


def patched(data, markdown, **options):
    package = Package(data)
    patch(package, markdown, **options)
    return package.save()


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def blocks(data):
    return [etree.tostring(each, method="c14n", exclusive=True) for each in Package(data).body]


def looks(data):
    """Every visible character of the body with the XML of its run's properties."""
    return [
        (character, [(each.tag, dict(each.attrib)) for each in text.iterfind(f"../{W}rPr/*")])
        for text in Package(data).body.iter(W + "t")
        for character in text.text or ""
    ]


def rejected(data, author):
    """The document with one author's revisions rejected, as Word's Reject All does it."""
    package = Package(data)
    for root in (package.body, package.companion("footnotes"), package.companion("endnotes")):
        for change in [each for each in root.iter() if each.get(W + "author") == author][::-1]:
            owner = change.getparent()
            if change.tag.endswith("PrChange"):
                owner[:] = [*change[0], *owner.findall(W + "rPr"), *owner.findall(W + "sectPr")]
            elif change.tag == W + "del":
                for text in change.iter(W + "delText"):
                    text.tag = W + "t"
                for text in change.iter(W + "delInstrText"):
                    text.tag = W + "instrText"
                owner[owner.index(change) : owner.index(change) + 1] = list(change)
            elif owner.tag == W + "trPr":
                owner.getparent().getparent().remove(owner.getparent())
            elif owner.tag == W + "rPr":
                change.tag = "unmarked"
            else:
                owner.remove(change)
        for flag in list(root.iter("unmarked")):
            joined = flag.getparent().getparent().getparent()
            if len(joined) > 1:
                at = len(joined.getnext().findall(W + "pPr"))
                joined.getnext()[at:at] = joined[1:]
            joined.getparent().remove(joined)
    return package.save()


def to_pdf(folder):
    """Have LibreOffice open every Word file in a folder. Returns the text of each by its stem."""
    files = sorted(folder.glob("*.docx"))
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", folder]
    subprocess.run([*command, *files], check=True, capture_output=True, timeout=500)
    return {
        file.stem: subprocess.check_output(["pdftotext", file.with_suffix(".pdf"), "-"], text=True)
        for file in files
    }
