"""Everything that decides a run's result, and nothing else."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from irdnet.detectors.registry import lookup
from irdnet.files import digest


@dataclass(frozen=True)
class RunSpec:
    data: str  # the corpus's fingerprint
    split: str
    fold: int
    fold_seed: int
    train_folds: int
    seed: int
    model: str
    method: int
    normalizer: int
    settings: Mapping[str, Any]  # all of them, so that a changed default is another run
    encoder: str | None  # name@revision, for a model that reads it
    rewrites: str | None  # their fingerprint, for a model that trains on them

    @cached_property
    def key(self) -> str:
        added = lookup(self.model).added
        settings = {k: v for k, v in self.settings.items() if k not in added or added[k] != v}
        return digest(asdict(self) | {"settings": settings})

    def __hash__(self) -> int:
        return hash(self.key)
