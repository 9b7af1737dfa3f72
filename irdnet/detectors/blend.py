"""Blend, this book's own detector: a memory of known stories and a generalist for new ones.

Both are ridge classifiers. The memory fits the training threads closely. The generalist is held
back, and counts each event once. Validation threads decide how much to trust each.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from sklearn.preprocessing import normalize

from irdnet.data.thread import Thread
from irdnet.detectors.registry import lookup
from irdnet.detectors.ridge import View, balance, class_shares, mixture, ridge
from irdnet.detectors.terms import CountsTerms, count, joined_replies
from irdnet.errors import IrdnetError
from irdnet.features.encoder import Encoder
from irdnet.features.normalize import MAX_REPLIES, mentions, prepare
from irdnet.features.words import words

# The views that each part reads, and how strongly. The n-grams are four blocks of unit rows.
PARTS = {
    "memory": {"ngrams": 0.5, "neighbours": 1, "names": 0.5},
    "generalist": {"ngrams": 0.5, "source": 1, "reactions": 1, "common words": 1, "names": 1},
}
COMMON_WORDS = 1000
LANDMARKS = 2048  # the most training sources that a new one is compared with


class Blend(CountsTerms):
    def _prepare(self, thread: Thread) -> Thread:
        """Normalising waits until the @-names have been read."""
        return thread.first(MAX_REPLIES if self.settings["replies"] else 0)

    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None:
        if not (parts := [part for part in PARTS if self.settings[part]]):
            raise IrdnetError("blend needs its memory, its generalist or both.")
        self.state, self.arrays = {}, {}
        views = {name: self._view(name, rows) for name, rows in self._features(train, True).items()}
        held = self._features(validation, False)
        labels, events, classes = self.targets(train), _events(train), len(self.labels)
        targets = np.eye(classes)[labels] - 1 / classes

        fits, scores = [], []
        for part in parts:
            read = {name: (views[name], x) for name, x in PARTS[part].items() if name in views}
            once = part == "generalist" and self.settings["event_weights"]
            penalties = self.settings[f"{part}_penalty"] / balance(labels, events, power=once)
            weights, bias = ridge(list(read.values()), targets, penalties)
            fits.append(dict(zip(read, weights, strict=True)) | {"bias": bias})
            scores.append(bias + sum(held[name] @ fits[-1][name] for name in read))

        truth = self.targets(validation)
        trust = mixture(np.stack(scores), truth, balance(truth, _events(validation), power=0.5))
        both = [*train, *validation]
        blended: dict[str, Any] = defaultdict(int)
        blended["bias"] = np.log(class_shares(self.targets(both), _events(both)))
        for factor, fit in zip(trust, fits, strict=True):
            for name, values in fit.items():
                blended[name] = blended[name] + factor * values
        self.arrays |= {f"weights of {name}": w.astype("f") for name, w in blended.items()}

    def _predict(self, threads: list[Thread]) -> np.ndarray:
        scores = self.arrays["weights of bias"] + sum(
            rows @ self.arrays[f"weights of {name}"]
            for name, rows in self._features(threads, False).items()
            if f"weights of {name}" in self.arrays
        )
        return softmax(scores, axis=1)

    def _view(self, name: str, rows: Any) -> View:
        if name != "neighbours":
            return View(rows, (rows * rows).sum() / rows.shape[0])
        # Nystrom's form of the kernel, which is exact while every source is a landmark.
        among = self._likeness(self.arrays["landmarks"].astype(float))
        factor = cho_factor(among + 1e-4 * np.eye(len(among)))
        return View(rows, 1, partial(cho_solve, factor, check_finite=False))

    def _features(self, raw: list[Thread], fit: bool) -> dict[str, Any]:
        """A matrix per view. With ``fit``, first learn the vocabularies and the scaling."""
        threads = [prepare(thread) for thread in raw]
        if fit:
            self.state["common words"] = _widest_spread(threads)
        common = count(joined_replies(threads), words, self.state["common words"], grow=False)
        features = {"ngrams": self.ngrams(threads, fit)}
        features["common words"] = self.weigh("common words", common, fit)
        if self.settings["names"]:
            texts = (" ".join(post.text for post in thread.posts) for thread in raw)
            names = count(texts, mentions, self.vocabulary("names", fit), fit)
            features["names"] = self.weigh("names", names, fit)
        return features | (self._meaning(threads, fit) if self.settings["meaning"] else {})

    def _meaning(self, threads: list[Thread], fit: bool) -> dict[str, np.ndarray]:
        """Sentence vectors: the source's, its likeness to known sources, and the replies' mean."""
        sources = self._centred("source", [[t.source.text] for t in threads], fit)
        replies = [[post.text for post in thread.replies] for thread in threads]
        counts = np.array([[len(texts)] for texts in replies])
        reactions = self._centred("reactions", replies, fit)
        if fit:
            chosen = np.random.RandomState(self.seed).permutation(len(sources))[:LANDMARKS]
            self.arrays["landmarks"] = normalize(sources[chosen]).astype("f")
        return {
            "source": self._scaled("source", sources, fit),
            "neighbours": self._likeness(normalize(sources)),
            # The mean of a few replies is mostly noise, so it counts for less.
            "reactions": self._scaled(
                "reactions", normalize(reactions) * np.sqrt(counts / (counts + 5)), fit
            ),
        }

    @cached_property
    def _encoders(self) -> dict[str, Encoder]:
        name = str(self.encoder)
        return {
            "source": Encoder(name),
            "reactions": Encoder(lookup(self.name).reply_encoder(name)),
        }

    def _centred(self, side: str, groups: list[list[str]], fit: bool) -> np.ndarray:
        """Each group's mean unit vector, less the training mean; zero for an empty group."""
        filled = np.array([bool(texts) for texts in groups])
        if not (filled.any() if fit else f"mean {side}" in self.arrays):  # training has no reply
            return np.zeros((len(groups), 1))
        _, vectors = self._encoders[side].encode(means=(text for g in groups for text in g))
        means = [_mean_direction([vectors[text] for text in texts]) for texts in groups if texts]
        if fit:
            self.arrays[f"mean {side}"] = np.mean(means, axis=0)
        rows = np.tile(self.arrays[f"mean {side}"], (len(groups), 1))
        rows[filled] = np.reshape(means, (-1, rows.shape[1]))
        return rows - self.arrays[f"mean {side}"]

    def _scaled(self, side: str, rows: np.ndarray, fit: bool) -> np.ndarray:
        if fit:
            self.arrays[f"scale {side}"] = np.array([np.square(rows).sum(1).mean() ** 0.5 or 1.0])
        return rows / self.arrays[f"scale {side}"]

    def _likeness(self, units: np.ndarray) -> np.ndarray:
        return np.exp(2 * (units @ self.arrays["landmarks"].T - 1))


def _mean_direction(vectors: list[np.ndarray]) -> np.ndarray:
    rows = np.array(vectors, float)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)).mean(0)


def _events(threads: Sequence[Thread]) -> np.ndarray:
    """Each thread's event as a number. A thread without one is an event of its own."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(t.event or i, len(numbers)) for i, t in enumerate(threads)])


def _widest_spread(threads: list[Thread]) -> dict[str, int]:
    """The words that occur in the most events, and so say the least about any one story."""
    events, uses = defaultdict(set), Counter[str]()
    for thread, event in zip(threads, _events(threads).tolist(), strict=True):
        found = set(words(" ".join(post.text for post in thread.posts)))
        uses.update(found)
        for word in found:
            events[word].add(event)
    ranked = sorted(events, key=lambda word: (-len(events[word]), -uses[word], word))
    return {word: place for place, word in enumerate(ranked[:COMMON_WORDS])}
