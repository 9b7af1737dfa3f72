"""From the rows of one thread, in any order, to a ``Thread``."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from irdnet.data.thread import Post, Thread, first_unrooted
from irdnet.errors import IrdnetError

MAX_POSTS = 50_000  # per thread


class Row(NamedTuple):
    place: str  # for messages, such as "row 7"
    text: str
    label: str | None = None
    post_id: str | None = None
    parent_id: str | None = None
    time: float | None = None
    event: str | None = None


def assemble(thread_id: str, rows: Sequence[Row], file: object) -> Thread:
    """Replies go by time, else by id, else as given. One without its parent answers the source."""

    def fault(row: Row, cause: str) -> IrdnetError:
        return IrdnetError(f"{file}, {row.place}: thread {thread_id} {cause}.")

    def only(column: str) -> str | None:
        given = [row for row in rows if getattr(row, column)]
        values = [getattr(row, column) for row in given]
        for row, value in zip(given, values, strict=True):
            if value != values[0]:
                raise fault(row, f"has two {column}s: {values[0]!r} ({given[0].place}), {value!r}")
        return values[0] if values else None

    if len(rows) > MAX_POSTS:
        raise fault(rows[MAX_POSTS], f"has more than {MAX_POSTS:,} posts, the limit")
    by_id: dict[str | None, Row] = {}
    for row in rows:
        if row.post_id and by_id.setdefault(row.post_id, row) is not row:
            raise fault(row, f"has post {row.post_id} twice (also in {by_id[row.post_id].place})")

    ordered = sorted(rows, key=_order) if len(rows) > 1 else list(rows)
    tops = [row for row in ordered if row.parent_id in (None, row.post_id)]
    orphans = [row for row in ordered if row.parent_id not in by_id]
    named = [row for row in tops + orphans if row.post_id == thread_id]
    if not (tops or orphans):
        raise fault(rows[0], "has a cycle of parents, and so no source")
    if not (named or tops) and len(orphans) > 1:
        raise fault(rows[0], "has no source: every post names a parent")
    source = (named or tops or orphans)[0]
    if not source.text.strip():
        raise fault(source, "has a source post without text")
    ordered = [source, *(row for row in ordered if row is not source)]

    position = {row.post_id: i for i, row in enumerate(ordered) if row.post_id}
    posts = [Post(source.text, time=source.time)]
    posts += [Post(row.text, position.get(row.parent_id or "", 0), row.time) for row in ordered[1:]]
    if (lost := first_unrooted(posts)) is not None:
        raise fault(ordered[lost], f"has a cycle of parents at post {ordered[lost].post_id}")
    return Thread(thread_id, tuple(posts), only("label"), only("event"))


def _order(row: Row) -> tuple[bool, float, list[str]]:
    padded = [part.zfill(40) for part in re.split(r"(\d+)", row.post_id or "")]  # 9 before 10
    return row.time is None, row.time or 0, padded
