"""The rows of a CSV, TSV, JSON Lines, Parquet or xlsx file, one at a time, by column name."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from irdnet.data.archives import refuse_past_limit
from irdnet.data.cells import unquote
from irdnet.errors import IrdnetError

HEADER_WITHIN = 30  # rows; what stands above the header is a title
type Numbered = Iterator[tuple[int, dict[str, Any]]]


def column_name(cell: object) -> str:
    """``Thread ID`` and ``thread_id`` are one name."""
    return re.sub(r"[\s-]+", "_", str("" if cell is None else cell).strip().lower())


def read_rows(path: Path, text_column: str) -> Numbered:
    """Each row that is not empty, with its number in the file."""
    refuse_past_limit(path, path.stat().st_size)
    try:
        yield from READERS[path.suffix.lower()](path, text_column)
    except UnicodeDecodeError as error:
        raise IrdnetError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from error


def _under_header(path: Path, rows: Iterable[tuple[int, Sequence[Any]]], text: str) -> Numbered:
    rows = iter(rows)
    above = []
    for number, cells in islice(rows, HEADER_WITHIN):
        header = [column_name(cell) for cell in cells]
        if text in header:
            break
        above += [(number, header)] * any(header)
    else:
        raise _no_text_column(path, text, *above[:1])
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise IrdnetError(f"{path}, row {number}: two columns are named {min(twice)!r}.")
    for number, cells in rows:
        filled = [i for i, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if filled and filled[-1] >= len(header):
            raise IrdnetError(
                f"{path}, row {number}: {filled[-1] + 1} cells under a header of {len(header)}. "
                "Put text that holds the separator in double quotes."
            )
        if filled and (len(header) == 1 or any(map(_differs, cells, header, strict=False))):
            yield number, dict(zip(header, [*cells, *[None] * len(header)], strict=False))


def _differs(cell: object, name: str) -> bool:  # files joined end to end repeat their header
    return column_name(cell) != name


def _no_text_column(path: Path, text: str, first: tuple[int, list[str]] | None = None) -> Exception:
    if first is None:
        return IrdnetError(f"{path} is empty.")
    return IrdnetError(
        f"{path}, row {first[0]}: no column is named {text!r}; the columns are "
        f"{', '.join(first[1])[:200]}. Name yours with --column text=NAME."
    )


def _delimited(path: Path, text: str) -> Numbered:
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = [line.rstrip("\r\n") for line in islice(file, HEADER_WITHIN)]
        separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        headers = [
            (-len(cells), start, rank)
            for start, line in enumerate(top)
            for rank, separator in enumerate(separators)
            if text in (cells := [column_name(c.strip(' "')) for c in line.split(separator)])
        ]
        # The header is the first line that names the text column.
        width, start, rank = min(headers, key=lambda h: (h[1], h), default=(0, 0, 0))
        separator = separators[rank]
        file.seek(0)
        lines = (line for line in islice(file, start, None) if line.strip())
        # Tweets are often dumped as TSV with bare quotes, and then each line is one row.
        bare = separator == "\t" and width < -1 and all(x.count("\t") == -width - 1 for x in lines)
        file.seek(0)
        body = islice(file, start, None)
        rows = (
            (_split_bare(line) for line in body)
            if bare
            else csv.reader(
                body,
                delimiter=separator,
                strict=True,
                skipinitialspace=f"{separator} " in "".join(top[start : start + 1]),
            )
        )
        yield from _under_header(path, _numbered(path, rows, start + 1), text)


def _split_bare(line: str) -> list[str]:
    return [unquote(cell) for cell in line.rstrip("\r\n").split("\t")]


def _numbered(
    path: Path, rows: Iterator[list[str]], number: int
) -> Iterator[tuple[int, list[str]]]:
    try:
        for row in rows:
            yield number, row
            number += 1
    except csv.Error as error:
        raise IrdnetError(
            f'{path}, row {number}: {error}. A quoted cell must end in a quote, with "" for each '
            "quote inside it."
        ) from error


def _json_lines(path: Path, text: str) -> Numbered:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    row = {column_name(key): value for key, value in json.loads(line).items()}
                except (ValueError, AttributeError, RecursionError) as error:
                    raise IrdnetError(f"{path}, row {number}: not one JSON object.") from error
                if text not in row:
                    raise _no_text_column(path, text, (number, list(row)))
                yield number, row


def _parquet(path: Path, text: str) -> Numbered:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            groups = (file.metadata.row_group(i) for i in range(file.num_row_groups))
            refuse_past_limit(path, sum(group.total_byte_size for group in groups))
            rows = (list(r.values()) for b in file.iter_batches(4096) for r in b.to_pylist())
            yield from _under_header(path, enumerate(chain([file.schema_arrow.names], rows)), text)
    except (pyarrow.ArrowException, OSError) as error:
        raise IrdnetError(f"{path} is not a readable Parquet file: {error}") from error


def _workbook(path: Path, text: str) -> Numbered:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            refuse_past_limit(path, sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise IrdnetError(f"{path} is not a readable xlsx file: {error}") from error
    with closing(book):
        sheets = [
            sheet
            for sheet in book.worksheets
            if any(text in map(column_name, row) for row in islice(sheet.values, HEADER_WITHIN))
        ]
        if len(sheets) > 1:
            titles = ", ".join(sheet.title for sheet in sheets)
            raise IrdnetError(f"{path} has posts on several sheets ({titles}). Keep one.")
        sheet = (sheets or book.worksheets)[0]
        sheet.reset_dimensions()  # some writers declare too few rows
        # A spreadsheet keeps 15 digits, so a longer whole number is no longer exact.
        rows = (
            [float(c) if isinstance(c, int) and abs(c) >= 10**15 else c for c in row]
            for row in sheet.values
        )
        yield from _under_header(path, enumerate(rows, 1), text)


READERS = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".txt": _delimited,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
