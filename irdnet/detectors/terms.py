"""For detectors that count terms: TF-IDF, with the vocabularies kept in the detector's state."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector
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


def joined_replies(threads: list[Thread]) -> list[str]:
    return [" ".join(reply.text for reply in thread.replies) for thread in threads]


class CountsTerms(Detector):
    def vocabulary(self, name: str, fit: bool) -> dict[str, int]:
        if fit:
            self.state[name] = {}
        return self.state[name]

    def weigh(self, name: str, counts: Any, fit: bool) -> Any:
        """Counts as unit rows of TF-IDF. With ``fit``, first learn how rare each term is."""
        if fit:
            seen = np.bincount(counts.indices, minlength=counts.shape[1])
            self.arrays[name] = (1 + np.log((1 + counts.shape[0]) / (1 + seen))).astype("f")
        counts.data = (1 + np.log(counts.data)) * self.arrays[name][counts.indices]
        return normalize(counts, copy=False) if counts.shape[1] else counts

    def ngrams(self, threads: list[Thread], fit: bool) -> Any:
        """Word and character n-grams of the source and, apart from it, of the joined replies."""
        sides = {"source": [t.source.text for t in threads], "replies": joined_replies(threads)}
        blocks = []
        for side, texts in sides.items():
            by_word, by_character = f"{side} words", f"{side} characters"
            # Character n-grams stay inside a word, so each distinct word is cut up only once.
            distinct: dict[str, int] = {}
            uses = count(texts, str.split, distinct, grow=True)
            spelling = count(distinct, character_grams, self.vocabulary(by_character, fit), fit)
            grams = count(texts, word_grams, self.vocabulary(by_word, fit), fit)
            blocks.append(self.weigh(by_word, grams, fit))
            blocks.append(self.weigh(by_character, uses @ spelling, fit))
        return sparse.hstack(blocks, format="csr")
