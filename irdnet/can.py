"""Classification with Alternating Normalization (Jia et al. 2021; the paper's Appendix A)."""

import numpy as np
from numpy.typing import ArrayLike


def top_k_entropy(probs: np.ndarray, k: int = 3) -> np.ndarray:
    """Eq. 15: the entropy of each row's k largest probabilities, scaled to lie in [0, 1]."""
    top = np.sort(probs, axis=1)[:, -k:]
    top = top / top.sum(axis=1, keepdims=True)
    return -(top * np.log(np.where(top > 0, top, 1))).sum(axis=1) / np.log(top.shape[1])


def alternating_normalization(
    probs: ArrayLike,
    prior: ArrayLike,
    *,
    threshold: float = 0.9,
    k: int = 3,
    alpha: float = 1.0,
    iterations: int = 1,
    reference: ArrayLike | None = None,
) -> np.ndarray:
    """Adjust each uncertain row of ``probs`` so that, with the confident rows, it fits ``prior``.

    A row is confident if its top-k entropy is under ``threshold``. The confident rows are those of
    ``reference`` if it is given, which makes each row's result independent of the other rows.
    With no confident row nothing changes.
    """
    result = _distributions(probs, "probs")
    anchors = result if reference is None else _distributions(reference, "reference")
    target = _distributions(np.atleast_2d(prior), "prior")[0]
    if not result.shape[1] == anchors.shape[1] == len(target):
        raise ValueError("probs, prior and reference must have the same number of classes")
    if k < 2:
        raise ValueError("k must be at least 2")
    confident = anchors[top_k_entropy(anchors, k) < threshold]
    if not len(confident):
        return result
    for row in np.flatnonzero(top_k_entropy(result, k) >= threshold):
        stack = np.vstack([confident, result[row]])
        for _ in range(iterations):
            stack = stack**alpha
            stack = stack / stack.sum(axis=0).clip(1e-300) * target  # Eq. 16
            stack = stack / stack.sum(axis=1, keepdims=True).clip(1e-300)  # Eq. 17
        if stack[-1].any():  # otherwise the prior rules out every class that the row allows
            result[row] = stack[-1]
    return result


def _distributions(values: ArrayLike, name: str) -> np.ndarray:
    rows = np.array(values, dtype=np.float64)
    if rows.ndim != 2 or rows.shape[1] < 2:
        raise ValueError(f"{name} must give two or more class probabilities per row")
    if not ((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=0.01)):
        raise ValueError(f"{name} must be probabilities: not negative, and summing to one")
    return rows
