"""Facts about the computer and the code, for a run's record."""

import ctypes
import os
import platform
import re
import resource
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

_LIBRARIES = ("irdnet", "numpy", "scikit-learn", "torch", "torch-geometric", "transformers")
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def processor() -> str:
    return _from_proc("cpuinfo", r"model name\s*: (.+)") or platform.machine()


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default each training step gets fresh pages, slowly."""
    if _GLIBC:
        trim_threshold, mmap_max = -1, -4  # mallopt's names for the two settings
        _GLIBC.mallopt(trim_threshold, 2**31 - 1)
        _GLIBC.mallopt(mmap_max, 0)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def bound_kernel_caches() -> None:
    """oneDNN and torch each keep a thousand compiled CPU kernels, one per shape of product.

    Nearly every batch has new shapes, so that holds gigabytes and saves no time. Both read their
    limit at the first product.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")


def reset_peak_memory() -> None:
    """Start a new measurement. Only Linux can; elsewhere the peak is the whole process's."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_memory_mb() -> int:
    if kilobytes := _from_proc("self/status", r"VmHWM:\s*(\d+)"):
        return int(kilobytes) >> 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20  # bytes, on macOS


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def commit() -> str | None:
    """The checkout's commit, marked if the library differs from it; None outside a checkout."""
    root = Path(__file__).parent.parent
    if not (root / ".git").exists():
        return None
    head, changes = (
        subprocess.run(["git", *words], cwd=root, capture_output=True, text=True).stdout.strip()
        for words in (["rev-parse", "HEAD"], ["status", "--porcelain", "irdnet"])
    )
    return head + "-dirty" * bool(changes)


def _from_proc(name: str, pattern: str) -> str | None:
    path = Path("/proc", name)
    found = re.search(pattern, path.read_text()) if path.exists() else None
    return found[1] if found else None
