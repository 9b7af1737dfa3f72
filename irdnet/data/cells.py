"""The meaning of one table cell, however a program or a spreadsheet wrote it.

Each function raises ``ValueError`` with the cause; the caller adds the file and the row.
"""

import math
import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime

from dateutil import parser

MAX_CHARACTERS = 100_000
_ABSENT = {"", "none", "null", "na", "n/a", "nan", "<na>", "nat"}
_SLASHED = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b")


def text(cell: object) -> str:
    """``NA`` and ``null`` are text like any other."""
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"it holds a {type(cell).__name__}, not a single value")
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if len(str(cell)) > MAX_CHARACTERS:
        raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters, the limit")
    # A tweet cut in the middle of an emoji leaves half a character, which cannot be encoded.
    return str(cell).encode(errors="replace").decode().replace("\r\n", "\n")


def unquote(cell: str) -> str:
    """Undo CSV quoting if the cell has that form, and leave any other quotes alone."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', cell) else cell


def name(cell: object) -> str | None:
    """A label or an event: letter case, Unicode form and a number's ``.0`` make no difference."""
    words = unicodedata.normalize("NFKC", text(cell)).lower().split()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(words)) or None


def identifier(cell: object) -> str | None:
    value = text(cell).strip()
    whole = re.fullmatch(r"(-?\d+)\.0+", value)
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", value) or (whole and len(whole[1]) > 15):
        raise ValueError(
            f"{value} is an id that was stored as a number and lost digits. "
            "Export the file again with the id columns as text"
        )
    return None if value.lower() in _ABSENT else whole[1] if whole else value


def times(cell: object) -> tuple[float | None, float | None] | None:
    """Unix time when read month first and day first; None for a reading that is impossible."""
    value = cell.isoformat() if isinstance(cell, date) else text(cell).strip()
    if value.lower() in _ABSENT:
        return None
    if re.fullmatch(r"-?\d+([.,]\d+)?", value):
        seconds = float(value.replace(",", "."))
        while seconds > 1e11:  # milliseconds, microseconds or nanoseconds
            seconds /= 1000
        return seconds, seconds
    if slashed := _SLASHED.match(value):
        month_first = int(slashed[1]) <= 12 and slashed[2] != "."
        return (
            _parse(value, False) if month_first else None,
            _parse(value, True) if int(slashed[3]) <= 12 or not month_first else None,
        )
    return (_parse(value, False),) * 2


def _parse(value: str, day_first: bool) -> float:
    moment = None
    with suppress(ValueError):
        moment = datetime.fromisoformat(value)
    try:
        with warnings.catch_warnings(action="error"):  # an unknown time zone only warns
            moment = moment or parser.parse(value, default=datetime.min, dayfirst=day_first)
        if moment.year == 1:
            raise ValueError("no year")
    except ValueError, OverflowError, Warning:
        raise ValueError(f"{value!r} is not a time such as 2015-01-07T10:30:00Z") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
