"""What the two linear floors share: weights, and a temperature fitted on validation threads."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector


class LinearDetector(Detector):
    @abstractmethod
    def _features(self, threads: list[Thread], fit: bool = False) -> Any:
        """A row per thread. With ``fit``, first learn the vocabulary or the scaling from them."""

    @abstractmethod
    def _classifier(self) -> Any:
        """An unfitted linear model of scikit-learn."""

    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None:
        from scipy.optimize import minimize_scalar

        model = self._classifier().fit(self._features(train, fit=True), self.targets(train))
        weights, bias = model.coef_.T, model.intercept_
        if len(self.labels) == 2:  # scikit-learn then keeps only the second class's score
            weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
        scores = self._features(validation) @ weights + bias
        truth = np.arange(len(validation)), self.targets(validation)
        sharpness = minimize_scalar(
            lambda x: -log_softmax(x * scores, axis=1)[truth].mean(), bounds=(0.05, 20)
        ).x
        self.arrays |= {"weights": (sharpness * weights).astype("f"), "bias": sharpness * bias}

    def _predict(self, threads: list[Thread]) -> np.ndarray:
        scores = self._features(threads) @ self.arrays["weights"] + self.arrays["bias"]
        return softmax(scores, axis=1)
