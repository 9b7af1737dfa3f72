"""The rule that turns an interval into a verdict."""

import math
from collections.abc import Sequence

from irdnet.statistics import Estimate

SUPPORTED, NOT_SUPPORTED = "supported", "not supported"
INCONCLUSIVE, NOT_TESTABLE, NOT_RUN = "inconclusive", "not testable here", "not run yet"
# Intervals do not cover training's luck, which can move one run by more than any published gap.
LEAST_FOLDS = 3


def on_difference(ours: Estimate, published: float = 0.0) -> str:
    """For a claim that something is higher: by ``published``, or by a size not given."""
    if ours.low > 0:
        return SUPPORTED
    return NOT_SUPPORTED if ours.high < published else INCONCLUSIVE


def on_score(ours: Estimate, published: float, paper_threads: int, stand_in: bool) -> str:
    """For a claimed accuracy, allowing for the paper's sampling error as well as ours."""
    theirs = 1.96 * math.sqrt(published * (1 - published) / paper_threads)
    if ours.value >= published - 0.02:
        return SUPPORTED
    if stand_in:
        return NOT_TESTABLE
    clearly_lower = published - ours.value > math.hypot(theirs, ours.high - ours.value)
    return NOT_SUPPORTED if clearly_lower else INCONCLUSIVE


def on_all(parts: Sequence[str]) -> str:
    """For a claim that needs every one of several comparisons to hold."""
    if NOT_SUPPORTED in parts:
        return NOT_SUPPORTED
    return parts[0] if len(set(parts)) == 1 else INCONCLUSIVE
