"""Pieces of the computed sentences and table cells."""

import re
from collections.abc import Iterable

from irdnet.report.names import shown


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_{}\[\]<>|$&#~!:@])", r"\\\1", printable(text))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def named(name: str) -> str:
    return escape(shown(name))


def joined(parts: Iterable[str]) -> str:
    *first, last = [*parts] or [""]
    return " and ".join(filter(None, [", ".join(first), last]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def figure(value: float, form: str) -> str:
    return format(value, form).replace("-", "−")


def span(values: Iterable[float], form: str = ".3f") -> str:
    """The lowest and the highest, or one figure if they read the same."""
    ordered = sorted(values)
    ends = (figure(value, form) for value in (ordered[0], ordered[-1]))
    return " to ".join(dict.fromkeys(ends))
