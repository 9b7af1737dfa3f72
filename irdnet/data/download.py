"""Checksummed downloads, from their public address or from ``IRDNET_DATA_MIRROR``."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irdnet.errors import IrdnetError
from irdnet.files import cache_dir


@dataclass(frozen=True)
class Remote:
    name: str
    url: str
    sha256: str


def fetch(remote: Remote) -> Path:
    """The checked local copy of a file. A failure leaves nothing behind."""
    import pooch

    mirror = os.environ.get("IRDNET_DATA_MIRROR")
    origin = str(Path(mirror, remote.name)) if mirror else remote.url
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(
            pooch.retrieve(
                origin,
                known_hash=f"sha256:{remote.sha256}",
                fname=remote.name,
                path=cache_dir("downloads"),
                downloader=_copy if mirror else pooch.HTTPDownloader(timeout=60),
            )
        )
    except (OSError, ValueError) as error:
        corrupt = "does not match the known hash" in str(error)
        cause = "its checksum is wrong, so it is damaged or another file" if corrupt else error
        raise IrdnetError(
            f"Could not get {remote.name} from {origin}: {cause}. Try again, or save "
            f"{remote.url} as {remote.name} in a folder and set IRDNET_DATA_MIRROR to that "
            f"folder. Its SHA-256 must be {remote.sha256}."
        ) from error


def _copy(origin: str, target: str, _pooch: Any) -> None:
    shutil.copyfile(origin, target)
