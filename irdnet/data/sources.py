"""DATA, as the command line, Python and the notebooks name it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from irdnet.data import twitter
from irdnet.data.demo import demo_threads
from irdnet.data.pheme import read_pheme
from irdnet.data.sheets import READERS
from irdnet.data.table import Table
from irdnet.data.thread import Thread
from irdnet.errors import IrdnetError

type Data = str | os.PathLike[str] | Iterable[Thread]
NAMED = (*twitter.FILES, "pheme", "demo")
_ARCHIVES = (".tar", ".gz", ".tgz", ".bz2", ".xz", ".zip")


def stream(data: Data, columns: Mapping[str, str] | None = None) -> Iterable[Thread]:
    """The threads of DATA. A table is not held in memory, and may be gone through many times."""
    if not isinstance(data, str | os.PathLike):
        return data
    path = Path(data)
    if path.is_file() and path.suffix.lower() in READERS:
        return Table(path, columns)
    if columns:
        raise IrdnetError(f"Column names apply only to a table, and {data} is not one.")
    if data == "demo":
        return demo_threads()
    if data in twitter.FILES:
        return twitter.read_benchmark(str(data))
    if data == "pheme":
        path = _pheme_location()
    if (path / "source_tweets.txt").is_file():
        return twitter.read_release(path)
    if path.is_dir() or (path.is_file() and path.suffix.lower() in _ARCHIVES):
        return read_pheme(path)
    raise IrdnetError(
        f"{data} {'is of an unknown kind' if path.exists() else 'does not exist'}. DATA is "
        f"twitter15, twitter16, demo, a folder, a PHEME archive, or a table ({' '.join(READERS)})."
    )


def read(data: Data, columns: Mapping[str, str] | None = None) -> list[Thread]:
    """All the threads of DATA. ``columns`` maps our column names to a table's own."""
    return list(stream(data, columns))


def _pheme_location() -> Path:
    mirror = Path(os.environ.get("IRDNET_DATA_MIRROR", ""), "pheme.tar.xz")
    for path in (Path(os.environ.get("IRDNET_PHEME") or "pheme"), mirror):
        if path.exists():
            return path
    raise IrdnetError(
        "Download PHEME from https://doi.org/10.6084/m9.figshare.6392078.v1, and set "
        "IRDNET_PHEME to the archive or the unpacked folder."
    )
