"""Where cached files live, how files are written, and how values are hashed."""

import hashlib
import json
import os
import uuid
from pathlib import Path


def home() -> Path:
    """The folder of ``results/`` and ``runs/``: ``IRDNET_HOME``, the checkout, or the cache."""
    checkout = Path(__file__).parent.parent
    default = checkout if (checkout / "results" / "manifest").is_dir() else cache_dir()
    return Path(os.environ.get("IRDNET_HOME") or default)


def cache_dir(*parts: str) -> Path:
    """A folder under ``IRDNET_CACHE`` (default ``~/.cache/irdnet``), made if missing."""
    folder = Path(os.environ.get("IRDNET_CACHE") or Path.home() / ".cache" / "irdnet", *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_atomic(path: Path, content: bytes) -> None:
    """Write so that a reader, even after a kill, sees the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def digest(value: object) -> str:
    """A 64-bit hash of a JSON value that is the same on every machine and version."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
