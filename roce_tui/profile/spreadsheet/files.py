"""A CSV file or a workbook as rows of text."""

import csv
import datetime
import io
import re
import sys
import unicodedata
import warnings
import zipfile
from bisect import bisect, bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from roce_tui.errors import BadInput
from roce_tui.text.sanitize import printable

MAX_BYTES = 20_000_000
MAX_UNPACKED = 100_000_000
MAX_LINES = 1_100_000  # a spreadsheet may export all of its 1,048,576 rows
MAX_LINE_LENGTH = 200_000
MAX_ROWS = 20_000
MAX_CELLS = 400_000
MAX_CELL_LENGTH = 2000  # more than any value of a profile
MAX_ELEMENTS = 400_000
UNCALCULATED = "#FORMULA!"
_END = "end of the file"
_TOO_MANY = f"has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells that hold something; split the site"
_NEVER_READ = ("xl/media/", "xl/drawings/", "xl/calcChain", "xl/pivotCache/", "xl/embeddings/")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")

Rows = dict[int, dict[int, str]]  # the cells that hold something, by row and column, each counted from 1


@dataclass(frozen=True)
class SheetTable:
    rows: Rows
    tab: str | None = None
    fault: str = ""  # why it cannot be used, should it be the one that is meant


def read_tables(path: Path) -> list[SheetTable]:
    """One for each visible sheet of a workbook, or for each separator that a text file might use."""
    try:
        with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise BadInput(f"{path}: is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    if raw.startswith(b"PK\x03\x04"):
        return _workbook(raw, path)
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(
            f"{path}: is an old .xls workbook, or has a password; save it as .xlsx with none, or as CSV UTF-8"
        )
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f'{path}: is not UTF-8 text; in the spreadsheet, save it as "CSV UTF-8" or as .xlsx') from None
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise BadInput(f"{path}: has more than {MAX_LINES:,} lines; remove the empty ones")
    if max(map(len, io.StringIO(text, newline="")), default=0) > MAX_LINE_LENGTH:
        raise BadInput(f"{path}: has a line of more than {MAX_LINE_LENGTH:,} characters, so it is no cabling sheet")
    return [_separated(text, separator) for separator in ",;\t"]


def _separated(text: str, separator: str) -> SheetTable:
    lines = csv.reader(io.StringIO(f"{text}\n{_END}", newline=""), delimiter=separator, skipinitialspace=True)
    rows: Rows = {}
    number, line, cells = 0, list[str](), 0
    try:
        for number, line in enumerate(lines, 1):
            if any(line):
                cells += len(line) - line.count("")
                if row := {column: cell for column, value in enumerate(line, 1) if value and (cell := _text(value))}:
                    rows[number] = row
                if len(rows) > MAX_ROWS + 1 or cells > MAX_CELLS:
                    return SheetTable(rows, fault=_TOO_MANY)
    except csv.Error:
        return SheetTable(
            rows, fault=f"row {number + 1}: cannot be read as CSV; look for a quotation mark that is not closed"
        )
    rows.pop(number, None)
    return SheetTable(
        rows, fault="" if line == [_END] else f"row {number}: a quotation mark is not closed; remove or close it"
    )


def _workbook(raw: bytes, path: Path) -> list[SheetTable]:
    from openpyxl import load_workbook

    try:
        if _is_too_much(zipfile.ZipFile(io.BytesIO(raw))):
            raise BadInput(f"{path}: is too large a workbook; save the one sheet as CSV UTF-8")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
            book = load_workbook(io.BytesIO(raw), read_only=True, keep_links=False)
            return [_sheet(book, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except BadInput:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML readers raise
        raise BadInput(f"{path}: cannot be read as a workbook; save the sheet as .xlsx, or as CSV UTF-8") from None


def _is_too_much(archive: zipfile.ZipFile) -> bool:
    """The work goes by XML elements, of which a small file can hold millions."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        return True
    work = 0
    for name in archive.namelist():
        if not name.startswith(_NEVER_READ):
            data = archive.read(name)
            weight = 1 if name.startswith(("xl/worksheets/", "xl/sharedStrings")) else 5  # such as styles
            work += weight * (data.count(b"<") - data.count(b"</"))
            if work > MAX_ELEMENTS or b"<!ENTITY" in data:
                return True
    return False


def _sheet(book: Any, sheet: Any) -> SheetTable:
    """openpyxl's own readers make a cell for each place of a merged or formatted range, which may be millions."""
    from openpyxl.utils import range_boundaries
    from openpyxl.worksheet import _reader
    from openpyxl.xml.functions import iterparse

    formats = {"epoch": book.epoch, "date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    source = sheet._get_source()
    parser = _reader.WorkSheetParser(source, sheet._shared_strings, data_only=True, **formats)
    rows: Rows = defaultdict(dict)
    merged: list[Any] = []
    for _, element in iterparse(source):
        if element.tag == _reader.ROW_TAG:
            for cell, read in zip(element, parser.parse_row(element)[1], strict=True):
                has_no_result = read["value"] is None and read["data_type"] == "n"
                uncalculated = has_no_result and cell.find(_reader.FORMULA_TAG) is not None
                if text := UNCALCULATED if uncalculated else _text(read["value"]):
                    rows[read["row"]][read["column"]] = text
            parser.row_dimensions.clear()
            element.clear()
        elif element.tag.endswith("}mergeCell"):
            merged.append(range_boundaries(element.get("ref", "")))
    fits = _fill_merged(rows, merged) and len(rows) <= MAX_ROWS
    ordered = {number: dict(sorted(row.items())) for number, row in sorted(rows.items()) if row}
    return SheetTable(ordered, sheet.title, "" if fits else _TOO_MANY)


def _fill_merged(rows: Rows, merged: list[tuple[int, int, int, int]]) -> bool:
    """Each row of a range gets its first cell, and loses what the range hides. False if that is too much."""
    numbers, work = sorted(rows), 0
    for left, top, right, bottom in merged:
        shared = rows.get(top, {}).get(left)
        if shared and bottom - top > MAX_ROWS:
            return False
        covered = range(top, bottom + 1) if shared else numbers[bisect_left(numbers, top) : bisect(numbers, bottom)]
        for number in covered:
            work += len(rows[number]) + 1
            rows[number] = {column: text for column, text in rows[number].items() if not left <= column <= right}
            if shared:
                rows[number][left] = shared
        if work > 10 * MAX_CELLS or len(rows) > MAX_ROWS:
            return False
    return True


@lru_cache(maxsize=4096, typed=True)
def _text(value: Any) -> str:
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(hours=1)}:{value.seconds // 60 % 60:02}:00"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFKC", "" if value is None else str(value)[:MAX_CELL_LENGTH])
    text = printable(" ".join(_INVISIBLE.sub("", text).split()))
    # Both are ways to stop a spreadsheet from reading a cell as a number or a date.
    return re.sub(r"""^'(?!.*'$)|^="(.*)"$""", r"\1", text)
