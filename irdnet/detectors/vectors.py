"""For detectors that read the frozen encoder: threads as vectors, and their training statistics."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector
from irdnet.features.encoder import Encoder


class ReadsEncoder(Detector):
    @cached_property
    def frozen(self) -> Encoder:
        return Encoder(str(self.encoder))

    def post_vectors(self, threads: Sequence[Thread]) -> list[np.ndarray]:
        """Per thread, the mean vector of each post."""
        _, means = self.frozen.encode(means=(p.text for t in threads for p in t.posts))
        return [np.stack([means[p.text] for p in t.posts]) for t in threads]

    def sequences(self, threads: Sequence[Thread]) -> list[list[np.ndarray]]:
        """Per thread, the pieces of its sequence: the source's tokens, then a mean per reply."""
        tokens, means = self.frozen.encode(
            (t.source.text for t in threads), (p.text for t in threads for p in t.replies)
        )
        rows = {text: vector[None] for text, vector in means.items()}
        return [[tokens[t.source.text], *(rows[p.text] for p in t.replies)] for t in threads]

    def measure(self, matrices: Iterable[np.ndarray]) -> None:
        """Keep each dimension's mean and standard deviation over all the rows."""
        count, total, squares = 0, np.zeros(1), np.zeros(1)
        for matrix in matrices:
            rows = matrix.astype(np.float64)
            count, total, squares = (
                count + len(rows),
                total + rows.sum(0),
                squares + (rows**2).sum(0),
            )
        mean = total / count
        spread = np.sqrt((squares / count - mean**2).clip(0))
        self.arrays["mean"] = mean.astype(np.float32)
        self.arrays["spread"] = np.where(spread > 1e-6, spread, 1).astype(np.float32)

    def standardized(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.arrays["mean"]) / self.arrays["spread"]
