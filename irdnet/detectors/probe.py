"""A floor: logistic regression on the encoder's mean vectors of the source and of the replies."""

from typing import Any

import numpy as np

from irdnet.data.thread import Thread
from irdnet.detectors.linear import LinearDetector
from irdnet.detectors.vectors import ReadsEncoder


class Probe(ReadsEncoder, LinearDetector):
    def _features(self, threads: list[Thread], fit: bool = False) -> np.ndarray:
        # A thread without replies stands in for them with its source.
        rows = np.array(
            [
                np.hstack([posts[0], posts[min(1, len(posts) - 1) :].mean(0, dtype=np.float64)])
                for posts in self.post_vectors(threads)
            ]
        )
        if fit:
            self.measure([rows])
        return self.standardized(rows)

    def _classifier(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(alpha=1 / self.settings["c"], max_iter=2000)
