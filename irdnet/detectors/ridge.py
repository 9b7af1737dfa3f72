"""Blend's numerical parts: ridge regression on several views, and weights that respect events."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax


class View(NamedTuple):
    """Features X of the training threads, whose kernel is X M X', with M applied by ``metric``."""

    rows: Any
    size: float  # the mean of the kernel's diagonal
    metric: Callable[[np.ndarray], np.ndarray] = np.asarray


def ridge(
    views: Sequence[tuple[View, float]], targets: np.ndarray, penalties: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each view's weights and the bias, on the views' kernels summed with the given strengths.

    The sum is scaled to a mean diagonal of one. Conjugate gradients never build it, so time and
    memory grow with the features and not with the square of the threads.
    """
    total = sum(view.size * strength for view, strength in views) or 1

    def primal(dual: np.ndarray) -> list[np.ndarray]:
        return [view.metric(view.rows.T @ dual) * (strength / total) for view, strength in views]

    def system(flat: np.ndarray) -> np.ndarray:
        dual = flat.reshape(targets.shape)
        fitted = sum(view.rows @ w for (view, _), w in zip(views, primal(dual), strict=True))
        return (fitted + dual.sum(0) + penalties[:, None] * dual).ravel()

    def divide(flat: np.ndarray) -> np.ndarray:
        return (flat.reshape(targets.shape) / (1 + penalties[:, None])).ravel()

    matrix, diagonal = (
        LinearOperator((targets.size,) * 2, f, dtype=float) for f in (system, divide)
    )
    dual = cg(matrix, targets.ravel(), rtol=1e-4, M=diagonal)[0].reshape(targets.shape)
    return primal(dual), dual.sum(0)


def balance(labels: np.ndarray, events: np.ndarray, power: float) -> np.ndarray:
    """Weights of mean one: equal per class and, within it, an event's size to the ``-power``."""
    weights = np.bincount(events)[events] ** -float(power)
    weights /= np.bincount(labels, weights)[labels]
    return weights / weights.mean()


def mixture(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The non-negative factors on parts x threads x classes whose sum has the least log loss.

    They are drawn towards each other a little, since a validation set has few events.
    """

    def loss(factors: np.ndarray) -> float:
        logs = log_softmax(np.tensordot(factors, scores, 1), axis=1)[range(len(labels)), labels]
        return 0.5 * np.square(factors - factors.mean()).sum() - weights @ logs

    return minimize(loss, np.ones(len(scores)), bounds=[(0, 30)] * len(scores)).x


def class_shares(labels: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The classes' shares, drawn towards equal ones by as much as the choice of events explains."""
    counts = np.zeros((events.max() + 1, labels.max() + 1))
    np.add.at(counts, (events, labels), 1)
    shares, equal = counts.sum(0) / len(labels), 1 / counts.shape[1]
    noise = np.square(counts - counts.sum(1, keepdims=True) * shares).sum() / len(labels) ** 2
    signal = np.square(shares - equal).sum()
    return equal + (shares - equal) * (1 - noise / signal if signal > noise else 0)
