"""A floor that reads no text: the label of the training thread posted nearest in time.

It measures leakage, and is no detector.
"""

import numpy as np

from irdnet.data.thread import Thread, source_times
from irdnet.detectors.base import Detector


class Timestamp(Detector):
    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None:
        times = np.array(source_times(train))
        order = np.argsort(times, kind="stable")
        self.arrays = {"times": times[order], "targets": self.targets(train)[order]}

    def _predict(self, threads: list[Thread]) -> np.ndarray:
        times = self.arrays["times"]
        nearest = np.searchsorted((times[:-1] + times[1:]) / 2, source_times(threads))
        return np.eye(len(self.labels))[self.arrays["targets"][nearest]]
