"""Read one document, in a process of its own. Only the library for its kind is loaded."""

from __future__ import annotations

import io
import time
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from dsh_switchboard.media.job import serve
from dsh_switchboard.model.problem import ProblemError
from dsh_switchboard.text.decoding import decoded

_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")  # a new file with a password, in the old wrapping
_PASSWORD = "it is protected by a password"
_UNPACKED_ALWAYS, _UNPACKED_NEVER, _MOST_GROWTH = 16 << 20, 400 << 20, 100
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACES = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n", f"{_WORD}cr": "\n", f"{_WORD}noBreakHyphen": "-"}
# Tab stops, the old place of moved text, and the copy of a text box that is kept for old programs.
_WORD_UNSEEN = (
    f"{_WORD}pPr",
    f"{_WORD}moveFrom",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)


class Unreadable(ProblemError):
    def __init__(self, cause: str) -> None:
        super().__init__("FILE_UNREADABLE", cause)


def read(path: str, most_characters: int, seconds: float) -> str:
    content = Path(path).read_bytes()
    try:
        text = _bounded(_parts(content), most_characters, seconds)
    except Unreadable:
        raise
    except Exception as error:  # a parser can raise anything at a broken file
        raise Unreadable("it is damaged") from error
    if not text.strip():
        raise Unreadable("it holds no text")
    return text


def _bounded(parts: Iterator[str], most_characters: int, seconds: float) -> str:
    deadline, text = time.monotonic() + seconds, io.StringIO()
    for part in parts:
        if text.tell() and time.monotonic() > deadline:
            return f"{text.getvalue()}\n[Cut here: the rest could not be read within {seconds:g} s.]"
        text.write(part)
        if text.tell() > most_characters:
            kept = text.getvalue()[:most_characters]
            return f"{kept}\n[Cut here: only the first {most_characters:,} characters are read.]"
    return text.getvalue()


def _parts(content: bytes) -> Iterator[str]:
    if content[:1024].lstrip().startswith(b"%PDF-"):
        return _pdf(content)
    if content.startswith(b"PK\x03\x04"):
        return _office(content)
    if content.startswith(_OLD_OFFICE):
        old = "it is in an old Office format (.doc, .xls); save it as .docx or .xlsx"
        raise Unreadable(_PASSWORD if _ENCRYPTED_OFFICE in content else old)
    return _plain(content)


def _plain(content: bytes) -> Iterator[str]:
    if (text := decoded(content)) is None:
        raise Unreadable("it is not a text, PDF, Word or Excel file")
    yield text


def _pdf(content: bytes) -> Iterator[str]:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(content))
    # Many are encrypted only to forbid printing or copying, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable(_PASSWORD)
    has_text = False
    for number, page in enumerate(reader.pages, 1):
        if text := page.extract_text().strip():
            has_text = True
            yield f"[Page {number}]\n{text}\n"
    if not has_text:
        raise Unreadable("its pages hold no text, as in a scan")


def _office(content: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > min(max(_UNPACKED_ALWAYS, _MOST_GROWTH * len(content)), _UNPACKED_NEVER):
        raise Unreadable(f"it would unpack to {unpacked >> 20} MiB")
    folders = {member.filename.partition("/")[0] for member in members}
    if "word" in folders:
        return _word(content)
    if "xl" in folders:
        return _excel(content)
    raise Unreadable("it is an archive, but not a Word or Excel file")


def _word(content: bytes) -> Iterator[str]:
    import docx

    return map(_word_text, docx.Document(io.BytesIO(content)).element.body)


def _word_text(element: Any) -> str:
    """From the elements: the library's own text leaves out tracked insertions, form fields and text boxes."""
    if element.tag == f"{_WORD}t":
        return element.text or ""
    if element.tag in _WORD_UNSEEN:
        return ""
    inner = "".join(map(_word_text, element))
    if element.tag == f"{_WORD}tc":
        return _one_line(inner) + "\t"
    if element.tag in (f"{_WORD}p", f"{_WORD}tr"):
        return inner.rstrip("\t") + "\n"
    return _WORD_SPACES.get(element.tag, inner)


def _excel(content: bytes) -> Iterator[str]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    sheet: Any
    for sheet in book.worksheets:
        yield f"[Sheet {sheet.title}]\n"
        sheet.reset_dimensions()  # some programs state too small a size
        for row in sheet.iter_rows(values_only=True):
            line = "\t".join(map(_cell_text, row)).rstrip("\t")
            yield line and f"{line}\n"


def _cell_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as Excel shows
    return "" if value is None else _one_line(str(value))


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    serve(read)
