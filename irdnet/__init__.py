"""IRDNet, reproduced: rumour detectors, and the study that compares them."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `import irdnet` loads neither NumPy nor torch.
_HOMES = {
    "IrdnetError": "errors",
    "Post": "data.thread",
    "Thread": "data.thread",
    "alternating_normalization": "can",
    "audit": "report.audit",
    "compare": "api",
    "load": "api",
    "read": "data.sources",
    "train": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'irdnet' has no attribute {name!r}")
    return getattr(import_module(f"irdnet.{_HOMES[name]}"), name)
