"""A table with a row per post, as threads. Rows wait on disk, so memory stays bounded."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from irdnet.data import cells
from irdnet.data.assemble import MAX_POSTS, Row, assemble
from irdnet.data.sheets import column_name, read_rows
from irdnet.data.thread import Thread
from irdnet.errors import IrdnetError

COLUMNS: dict[str, Callable[[object], Any]] = {
    "text": cells.text,
    "label": cells.name,
    "thread_id": cells.identifier,
    "post_id": cells.identifier,
    "parent_id": cells.identifier,
    "event": cells.name,
    "time": cells.times,
}


class Table:
    """Iterates, as often as wanted, over the threads in the order of their first rows."""

    def __init__(self, path: Path, columns: Mapping[str, str] | None = None) -> None:
        self.path = path
        self._mapped = {column_name(k): column_name(v) for k, v in (columns or {}).items()}
        for name in self._mapped.keys() - COLUMNS.keys():
            raise IrdnetError(f"{name!r} is not one of the columns {', '.join(COLUMNS)}.")
        self._db = sqlite3.connect("")  # a private file that goes when it is closed
        self._db.execute(
            "CREATE TABLE posts (number INTEGER PRIMARY KEY, text, label, thread_id, post_id,"
            " parent_id, event, dated, month_first, day_first)"
        )
        self._db.executemany(f"INSERT INTO posts VALUES ({', '.join('?' * 10)})", self._parsed())
        if not self._first("1"):
            raise IrdnetError(f"{path} is empty: it has no rows of posts.")
        self._name_threads()
        self._db.execute("CREATE INDEX by_thread ON posts (thread_id, number)")
        self._time = self._time_reading()

    def __iter__(self) -> Iterator[Thread]:
        rows = self._db.execute(
            f"SELECT thread_id, 'row ' || number, text, label, post_id, parent_id, {self._time},"
            " event FROM posts JOIN (SELECT thread_id, MIN(number) AS start FROM posts"
            " GROUP BY thread_id) USING (thread_id) ORDER BY start, number"
        )
        for id_, group in groupby(rows, key=lambda row: row[0]):
            yield assemble(id_, [Row(*row[1:]) for row in islice(group, MAX_POSTS + 1)], self.path)

    def _parsed(self) -> Iterator[tuple[Any, ...]]:
        names = {column: self._mapped.get(column, column) for column in COLUMNS}
        unseen = set(self._mapped.values())
        for number, row in read_rows(self.path, names["text"]):
            unseen -= row.keys()
            values = []
            for column, parse in COLUMNS.items():
                try:
                    values.append(parse(row[names[column]]) if names[column] in row else None)
                except ValueError as error:
                    raise self._fault(number, f"in column {names[column]}, {error}") from None
            times = values.pop()
            yield number, *values, times is not None, *(times or (None, None))
        if unseen:
            raise IrdnetError(f"{self.path} has no column named {min(unseen)!r}.")

    def _name_threads(self) -> None:
        """Without thread ids, a thread is a post without a parent and all that descends from it."""
        if self._first("thread_id IS NOT NULL"):
            cause = "the thread_id is empty"
        else:
            cause = "its parents lead to a missing post or a cycle; add a thread_id column"
            self._db.executescript("""
                CREATE INDEX by_parent ON posts (parent_id);
                WITH RECURSIVE tree (number, post_id, root) AS (
                    SELECT number, post_id,
                        COALESCE(post_id, CAST(ROW_NUMBER() OVER (ORDER BY number) AS TEXT))
                    FROM posts WHERE parent_id IS NULL OR parent_id = post_id
                    UNION SELECT p.number, p.post_id, root
                    FROM tree JOIN posts p ON p.parent_id = tree.post_id)
                UPDATE posts SET thread_id = root FROM tree WHERE tree.number = posts.number;
            """)
        if number := self._first("thread_id IS NULL"):
            raise self._fault(number, cause)

    def _time_reading(self) -> str:
        """The one reading of times such as 01/02/2024 or 45364.5 that suits the whole column."""
        if not self._first("dated AND COALESCE(month_first, 0) NOT BETWEEN 30000 AND 60000"):
            return "ROUND((month_first - 25569) * 86400)"  # a spreadsheet's days, 1982 to 2064
        not_month, not_day = (self._first(f"dated AND {c}_first IS NULL") for c in ("month", "day"))
        advice = "Write times as 2024-02-01 13:30"
        if not_month and not_day:
            raise self._fault(max(not_month, not_day), f"day and month change places. {advice}")
        if not (not_month or not_day) and (number := self._first("month_first != day_first")):
            raise self._fault(number, f"the time could have the day or the month first. {advice}")
        return "day_first" if not_month else "month_first"

    def _first(self, condition: str) -> int | None:
        return self._db.execute(f"SELECT MIN(number) FROM posts WHERE {condition}").fetchone()[0]

    def _fault(self, number: int, cause: str) -> IrdnetError:
        return IrdnetError(f"{self.path}, row {number}: {cause}.")
