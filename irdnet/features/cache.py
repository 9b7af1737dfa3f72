"""A store of bytes by text, which several processes may fill at once."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

from irdnet.errors import IrdnetError
from irdnet.files import cache_dir, digest


class TextCache:
    """Values that one producer (a model, its revision, its settings) computed from texts."""

    def __init__(self, kind: str, producer: object) -> None:
        self.path = cache_dir(kind) / f"{digest(producer)}.sqlite"

    def get(self, texts: Iterable[str]) -> dict[str, bytes]:
        """The stored values; texts without one are left out."""
        query = "SELECT value FROM cache WHERE key = ?"
        with self._open() as db:
            rows = ((text, db.execute(query, (_key(text),)).fetchone()) for text in set(texts))
            return {text: row[0] for text, row in rows if row}

    def put(self, values: Mapping[str, bytes]) -> None:
        """Store all the values or, if interrupted, none. The first value for a text stays."""
        rows = [(_key(text), value) for text, value in values.items()]
        with self._open() as db:
            db.executemany("INSERT OR IGNORE INTO cache VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS cache (key BLOB PRIMARY KEY, value BLOB)")
                yield db
        except sqlite3.DatabaseError as error:
            raise IrdnetError(
                f"The cache {self.path} cannot be used ({error}). Deleting it loses only time."
            ) from error


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
