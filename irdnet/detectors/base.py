"""The one model contract."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from irdnet.data.thread import Thread
from irdnet.errors import IrdnetError
from irdnet.features.normalize import prepare
from irdnet.features.rewrites import Rewrites
from irdnet.machine import processor


class Detector(ABC):
    """Fitted on labelled threads; gives class probabilities for any others.

    A subclass sees only prepared threads: normalised, and cut to the first replies. All that it
    learns goes into ``state`` (JSON values) and ``arrays``, which is what saving keeps.
    """

    transductive = False  # whether fitting reads the text of held-out threads

    def __init__(
        self,
        name: str,
        settings: dict[str, Any],
        seed: int,
        encoder: str | None,
        rewrites: Rewrites | None,
    ) -> None:
        self.name, self.settings, self.seed = name, settings, seed
        self.encoder, self.rewrites = encoder, rewrites
        self.labels: list[str] = []
        self.prior: list[float] = []
        self.state: dict[str, Any] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self.history: list[dict[str, float]] = []

    def fit(
        self, train: Sequence[Thread], validation: Sequence[Thread], held_out: Sequence[Thread] = ()
    ) -> Detector:
        self.labels = sorted({t.label for t in train if t.label is not None})
        if len(self.labels) < 2 or not validation:
            raise IrdnetError("Fitting needs two or more classes, and validation threads.")
        for thread in (*train, *validation):
            if thread.label not in self.labels:
                raise IrdnetError(f"Thread {thread.id} has none of the labels {self.labels}.")
        self.prior = (np.bincount(self.targets(train)) / len(train)).tolist()
        unseen = [t.unlabelled() for t in held_out] if self.transductive else []
        self._fit(*([self._prepare(t) for t in part] for part in (train, validation, unseen)))
        return self

    def predict(self, threads: Sequence[Thread]) -> np.ndarray:
        """A row of probabilities per thread, in the order of ``labels``."""
        if not threads:
            return np.empty((0, len(self.labels)))
        return self._predict([self._prepare(t.unlabelled()) for t in threads])

    def targets(self, threads: Sequence[Thread]) -> np.ndarray:
        return np.array([self.labels.index(str(t.label)) for t in threads])

    def hardware(self) -> dict[str, str]:
        return {"device": processor(), "precision": "float64"}

    def _prepare(self, thread: Thread) -> Thread:
        return prepare(thread)

    @abstractmethod
    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None: ...

    @abstractmethod
    def _predict(self, threads: list[Thread]) -> np.ndarray: ...
