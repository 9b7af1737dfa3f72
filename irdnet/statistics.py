"""Scores pooled over threads, with intervals that resample events.

Threads of one event are not independent, so the bootstrap draws whole events. The intervals cover
which events were sampled; they do not cover the training seed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

DRAWS = 10_000


class Estimate(NamedTuple):
    """The ends are NaN where there are too few events to resample."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def bootstrap(
    parts: np.ndarray,
    events: ArrayLike,
    statistic: Callable[[np.ndarray], np.ndarray],
    comparisons: int = 1,
    seed: int = 0,
) -> Estimate:
    """A 95% percentile interval, widened by Bonferroni for the number of comparisons.

    ``parts`` has a row per thread; ``statistic`` maps sums of such rows to one number each.
    """
    names, event = np.unique(np.asarray(events), return_inverse=True)
    sums = np.zeros((len(names), parts.shape[1]))
    np.add.at(sums, event, parts)
    value = float(statistic(sums.sum(0, keepdims=True))[0])
    if len(names) < 2:
        return Estimate(value, np.nan, np.nan)
    # Events with equal sums are interchangeable, so many small events cost no more than a few.
    kinds, counts = np.unique(sums, axis=0, return_counts=True)
    draws = np.random.RandomState(seed).multinomial(len(names), counts / len(names), DRAWS)
    tail = 0.025 / comparisons
    low, high = np.quantile(statistic(draws @ kinds), [tail, 1 - tail])
    return Estimate(value, float(low), float(high))


def mean(values: ArrayLike, events: ArrayLike, comparisons: int = 1, seed: int = 0) -> Estimate:
    """The mean of a value per thread: a hit (0 or 1), or a paired difference of hits."""
    column = np.asarray(values, dtype=float)
    parts = np.column_stack([column, np.ones(len(column))])
    value, low, high = bootstrap(parts, events, lambda s: s[:, 0] / s[:, 1], comparisons, seed)
    if np.isnan(low):
        return Estimate(value, low, high)
    # What never happened in n threads may still happen in about 3 of n, which no resample shows.
    unseen = -np.log(0.05 / comparisons) / len(column)
    return Estimate(value, min(low, value - unseen), min(max(high, value + unseen), 1.0))


def accuracy(hits: ArrayLike, events: ArrayLike, comparisons: int = 1) -> Estimate:
    value, low, high = mean(hits, events, comparisons)
    return Estimate(value, float(np.maximum(low, 0)), high)


def _f1_parts(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    actual, guessed = (np.arange(classes) == labels[:, None] for labels in (truth, predicted))
    return np.hstack([2.0 * (actual & guessed), 1.0 * actual + guessed])


def _f1(sums: np.ndarray) -> np.ndarray:
    hits, totals = np.split(sums, 2, axis=-1)
    return hits / np.where(totals > 0, totals, np.nan)


def class_f1(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """NaN for a class that neither occurs nor is predicted."""
    return _f1(_f1_parts(truth, predicted, classes).sum(0))


def macro_f1(truth: np.ndarray, predicted: np.ndarray, events: ArrayLike) -> Estimate:
    parts = _f1_parts(truth, predicted, max(truth.max(), predicted.max()) + 1)
    return bootstrap(parts, events, lambda sums: np.nanmean(_f1(sums), axis=1))


def summarize(truth: np.ndarray, predicted: np.ndarray, events: ArrayLike) -> dict[str, Any]:
    """Accuracy, its interval and macro-F1, as JSON values."""
    score = accuracy(truth == predicted, events)
    low, high = (None if np.isnan(end) else end for end in score[1:])
    f1 = np.nanmean(class_f1(truth, predicted, max(truth.max(), predicted.max()) + 1))
    return {"accuracy": score.value, "low": low, "high": high, "macro_f1": float(f1)}


def confidence_bins(confidence: ArrayLike) -> np.ndarray:
    """Which of ten bins of equal width each probability lies in."""
    return np.minimum(np.asarray(confidence) * 10, 9).astype(int)


def calibration_error(confidence: ArrayLike, hits: ArrayLike) -> float:
    """The mean gap between confidence and accuracy, over the bins."""
    sure, right = np.asarray(confidence, float), np.asarray(hits, float)
    gaps = np.bincount(confidence_bins(sure), weights=sure - right)
    return float(np.abs(gaps).sum() / len(sure))
