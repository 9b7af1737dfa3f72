"""A floor: the training prior, so always the commonest training label."""

import numpy as np

from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector


class Majority(Detector):
    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None:
        """The contract has already counted the prior."""

    def _predict(self, threads: list[Thread]) -> np.ndarray:
        return np.tile(self.prior, (len(threads), 1))
