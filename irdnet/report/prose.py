"""Pieces of the computed sentences."""

from collections.abc import Iterable

from irdnet.report.names import shown
from irdnet.report.tables import escape


def named(name: str) -> str:
    return escape(shown(name))


def joined(parts: Iterable[str]) -> str:
    *first, last = [*parts] or [""]
    return " and ".join(filter(None, [", ".join(first), last]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(values: Iterable[float], form: str = ".3f") -> str:
    """The lowest and the highest, or one figure if they read the same."""
    ordered = sorted(values)
    ends = (format(value, form).replace("-", "−") for value in (ordered[0], ordered[-1]))
    return " to ".join(dict.fromkeys(ends))
