"""A floor: a linear SVM on TF-IDF of the source and, apart from it, of the joined replies."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from irdnet.data.thread import Thread
from irdnet.detectors.linear import LinearDetector
from irdnet.features.words import words


def word_grams(text: str) -> list[str]:
    tokens = words(text)
    return tokens + [f"{a} {b}" for a, b in pairwise(tokens)]


character_grams = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5)).build_analyzer()


def count(
    texts: Iterable[str], split: Callable[[str], list[str]], index: dict[str, int], grow: bool
) -> Any:
    """Counts of the terms in ``index``, to which new terms are added if it may ``grow``."""
    columns: list[int] = []
    ends = [0]
    for text in texts:
        if grow:
            columns += [index.setdefault(term, len(index)) for term in split(text)]
        else:
            columns += [index[term] for term in split(text) if term in index]
        ends.append(len(columns))
    entries = np.ones(len(columns)), np.array(columns, np.int32), np.array(ends, np.int32)
    matrix = sparse.csr_array(entries, shape=(len(ends) - 1, len(index)))
    matrix.sum_duplicates()
    return matrix


class Tfidf(LinearDetector):
    def _features(self, threads: list[Thread], fit: bool = False) -> Any:
        sides = {
            "source": [thread.source.text for thread in threads],
            "replies": [" ".join(reply.text for reply in thread.replies) for thread in threads],
        }
        blocks = []
        for side, texts in sides.items():
            if fit:
                self.state |= {f"{side} words": {}, f"{side} characters": {}}
            # Character n-grams stay inside a word, so each distinct word is cut up only once.
            distinct: dict[str, int] = {}
            uses = count(texts, str.split, distinct, grow=True)
            spelling = count(distinct, character_grams, self.state[f"{side} characters"], fit)
            for name, tf in (
                (f"{side} words", count(texts, word_grams, self.state[f"{side} words"], fit)),
                (f"{side} characters", uses @ spelling),
            ):
                if fit:
                    seen = np.bincount(tf.indices, minlength=tf.shape[1])
                    self.arrays[name] = (1 + np.log((1 + len(texts)) / (1 + seen))).astype("f")
                tf.data = (1 + np.log(tf.data)) * self.arrays[name][tf.indices]
                blocks.append(normalize(tf, copy=False) if tf.shape[1] else tf)
        return sparse.hstack(blocks, format="csr")

    def _classifier(self) -> Any:
        return LinearSVC(C=self.settings["c"], random_state=self.seed, max_iter=10_000)
