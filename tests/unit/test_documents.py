"""The text of documents, whatever they are called, and quick refusals of what has none."""

import io
import random
import zipfile
from datetime import date, datetime, time

import docx
import openpyxl
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from dsh_switchboard.media import document_job, documents
from dsh_switchboard.media.documents import MOST_CHARACTERS, read_text
from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.model.problem import Problem, ProblemError

CHINESE = "会议纪要：我们决定在下个星期一发布新的版本，请大家提前准备好测试报告和用户手册。\n"
RUSSIAN = "Протокол встречи: мы решили выпустить новую версию в понедельник, подготовьте отчёт заранее.\n"
OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)


@pytest.fixture
def read(tmp_path):
    async def read(content):
        (path := tmp_path / "attachment.bin").write_bytes(content)
        return await read_text(path)

    return read


def written(save, *arguments):
    save(content := io.BytesIO(), *arguments)
    return content.getvalue()


def pdf(*pages, password=None):
    def names(**entries):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
        )

    writer = pypdf.PdfWriter()
    for text in pages:
        page, drawing = writer.add_blank_page(600, 800), ContentStream(None, None)
        font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = names(Font=names(F=font))
        drawing.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(drawing)
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-256")
    return written(writer.write)


def archive(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CHINESE + RUSSIAN, "utf-8"),
        (CHINESE, "utf-8-sig"),
        (CHINESE, "utf-16"),
        (CHINESE, "gbk"),
        ("姓名,年龄\n张三,30\n李四,25\n", "gbk"),
        (RUSSIAN, "cp1251"),
        ("Café crème, déjà vu à Noël", "cp1252"),
        ("A PDF starts with %PDF-1.7\n", "ascii"),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
async def test_text_is_read_as_it_was_saved(read, text, encoding):
    assert await read(text.encode(encoding)) == text


@pytest.mark.parametrize("password", [None, ""])
async def test_a_pdf_is_read_by_pages_if_it_opens_without_a_password(read, password):
    assert await read(pdf("First", "", "Third", password=password)) == "[Page 1]\nFirst\n[Page 3]\nThird\n"


async def test_word_keeps_tables_in_their_place_and_reads_as_with_changes_accepted(read):
    document = docx.Document()
    document.add_paragraph("Before\t报告").paragraph_format.tab_stops.add_tab_stop(1000)
    table = document.add_table(3, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Prices"
    table.cell(1, 0).text, table.cell(1, 1).text, table.cell(2, 1).text = "Green\ntea", "3", "4"
    changed = document.add_paragraph("After ")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>old</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>new</w:t></w:r></w:ins>"))
    assert await read(written(document.save)) == "Before\t报告\nPrices\nGreen tea\t3\n\t4\nAfter new\n"


async def test_excel_gives_the_values_of_every_sheet(read):
    book = openpyxl.Workbook()
    book.active.append(["two\nlines", None, 0, 0.5, date(2026, 3, 1), datetime(2026, 3, 1, 9, 30), time(8)])
    book.create_sheet("预算")["B3"] = "=6*7"
    with zipfile.ZipFile(io.BytesIO(written(book.save))) as packed:
        members = {name: packed.read(name) for name in packed.namelist()}
    # As a spreadsheet program saves it: with the formula's result, and here with a wrong size.
    second = "xl/worksheets/sheet2.xml"
    members[second] = members[second].replace(b"</f><v></v>", b"</f><v>42</v>").replace(b"B3:B3", b"A1:A1")
    assert (await read(archive(members))).splitlines() == [
        "[Sheet Sheet]",
        "two lines\t\t0\t0.5\t2026-03-01\t2026-03-01 09:30:00\t08:00:00",
        "[Sheet 预算]",
        "\t42",
    ]


async def test_a_long_text_says_where_it_is_cut(read):
    kept, note = (await read("🙂".encode() * (MOST_CHARACTERS + 1))).split("\n")
    assert (len(kept), note) == (MOST_CHARACTERS, "[Cut here: only the first 500,000 characters are read.]")


def test_a_slow_document_gives_what_was_read_in_time(tmp_path):
    (path := tmp_path / "slow").write_bytes(pdf("First", "Second"))
    text = document_job.read(str(path), MOST_CHARACTERS, seconds=0)
    assert text == "[Page 1]\nFirst\n\n[Cut here: the rest could not be read within 0 s.]"


UNREADABLE = {
    "scan": (lambda: written(Image.new("L", (50, 50)).save, "PDF"), "as in a scan"),
    "locked pdf": (lambda: pdf("Secret", password="sesame"), "password"),
    "locked office": (lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "old office": (lambda: OLD_OFFICE, "old Office format"),
    "picture": (sample_picture, "not a text, PDF, Word or Excel file"),
    "noise": (lambda: random.Random(1).randbytes(100_000), "not a text, PDF, Word or Excel file"),
    "zeros": (lambda: bytes(5000), "not a text, PDF, Word or Excel file"),
    "empty": (lambda: b"", "no text"),
    "half a pdf": (lambda: pdf("First")[:200], "damaged"),
    "half a docx": (lambda: written(docx.Document().save)[:9000], "damaged"),
    "hollow xlsx": (lambda: archive({"xl/workbook.xml": "<"}), "damaged"),
    "other archive": (lambda: archive({"notes.txt": "hello"}), "an archive"),
    "zip bomb": (lambda: archive({"word/document.xml": bytes(40 << 20)}), "unpack to 40 MiB"),
}


@pytest.mark.parametrize("kind", UNREADABLE)
async def test_what_cannot_be_read_is_refused_with_the_cause(read, kind):
    make, cause = UNREADABLE[kind]
    with pytest.raises(ProblemError, match=f"^FILE_UNREADABLE: .*{cause}"):
        await read(make())


async def test_a_missing_file_is_refused_without_its_path(tmp_path):
    with pytest.raises(ProblemError) as raised:
        await read_text(tmp_path / "gone")
    assert raised.value.problem == Problem("FILE_UNREADABLE", "No such file or directory")


async def test_only_the_last_few_texts_are_remembered_and_only_while_unchanged(tmp_path):
    paths = [tmp_path / str(number) for number in range(documents._REMEMBERED + 1)]
    for path in paths:
        path.write_text(f"text {path.name}")
    texts = [await read_text(path) for path in paths]
    assert await read_text(paths[-1]) is texts[-1]
    assert await read_text(paths[0]) is not texts[0]
    paths[-1].write_text("another text")
    assert await read_text(paths[-1]) == "another text"
