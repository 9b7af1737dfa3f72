"""The files inside a folder or an archive, which is never unpacked to disk."""

from collections.abc import Callable, Iterator
from pathlib import Path

from irdnet.errors import IrdnetError

MAX_BYTES = 4 << 30  # of one input, unpacked


def refuse_past_limit(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise IrdnetError(f"{path} holds more than {MAX_BYTES >> 30} GB, the limit. Split it.")


def members(path: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file whose name is wanted."""
    if path.is_dir():
        for file in path.resolve().rglob("*.*"):
            if wanted(file.as_posix()):
                refuse_past_limit(file, file.stat().st_size)
                yield file.as_posix(), file.read_bytes()
        return
    try:
        import libarchive
    except (OSError, AttributeError, TypeError) as error:
        raise IrdnetError(
            f"Reading {path.name} needs the libarchive library: install libarchive13 (apt), "
            "or libarchive (Homebrew or conda)."
        ) from error
    total = 0
    try:
        with libarchive.file_reader(str(path)) as archive:
            for entry in archive:
                total += entry.size or 0
                refuse_past_limit(path, total)
                if entry.isfile and wanted(entry.pathname):
                    yield entry.pathname, b"".join(entry.get_blocks())
    except libarchive.ArchiveError as error:
        raise IrdnetError(f"{path} is not a readable archive: {error.msg}") from error
