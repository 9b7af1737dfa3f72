"""A floor: a linear SVM on TF-IDF of the source and, apart from it, of the joined replies."""

from typing import Any

from sklearn.svm import LinearSVC

from irdnet.data.thread import Thread
from irdnet.detectors.linear import LinearDetector
from irdnet.detectors.terms import CountsTerms


class Tfidf(CountsTerms, LinearDetector):
    def _features(self, threads: list[Thread], fit: bool = False) -> Any:
        return self.ngrams(threads, fit)

    def _classifier(self) -> Any:
        return LinearSVC(C=self.settings["c"], random_state=self.seed, max_iter=10_000)
