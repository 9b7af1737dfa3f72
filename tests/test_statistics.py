import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from irdnet import statistics
from irdnet.report import (
    scores,
    verdicts,
)
from irdnet.statistics import Estimate


def test_the_interval_of_independent_threads_is_the_binomial_one():
    value, low, high = statistics.accuracy([1] * 320 + [0] * 80, range(400))
    assert (value, low, high) == pytest.approx((0.8, 0.761, 0.839), abs=0.004)


def test_copies_within_an_event_add_no_certainty():
    hits, events = np.arange(100) % 2, np.arange(100)
    alone = statistics.mean(hits, events)
    assert statistics.mean(hits.repeat(9), events.repeat(9)) == pytest.approx(alone)
    assert statistics.mean(hits, events, comparisons=10).margin > 1.3 * alone.margin


def test_the_seed_decides_the_resamples():
    values = np.random.default_rng(0).random(50)
    a, b, c = (statistics.mean(values, range(50), seed=seed) for seed in (0, 0, 1))
    assert a == b != c


def test_no_disagreement_is_not_certainty_and_one_event_gives_no_interval():
    assert statistics.mean([0] * 100, range(100)) == pytest.approx((0, -0.03, 0.03), abs=1e-4)
    assert np.isnan(statistics.accuracy([1, 0], ["one", "one"])[1:]).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_macro_f1_is_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    ours = statistics.summarize(truth, predicted, range(len(pairs)))["macro_f1"]
    assert ours == pytest.approx(f1_score(truth, predicted, average="macro"))


def test_calibration_error_by_hand():
    assert statistics.calibration_error([1, 1, 0.55, 0.55], [1, 0, 1, 0]) == pytest.approx(0.275)


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 9)), min_size=1))
def test_swapping_two_models_mirrors_their_interval(rows):
    threads = pd.DataFrame(rows, columns=["a", "b", "event"]).reset_index(names="id")
    a, b = (threads.assign(hit=threads[name]) for name in "ab")
    (value, low, high), _ = scores.difference(a, b)
    assert value == pytest.approx(threads.a.mean() - threads.b.mean())
    np.testing.assert_allclose(scores.difference(b, a)[0], [-value, -high, -low])


def test_differences_are_paired_and_count_a_thread_once():
    a = pd.DataFrame({"id": list("xxyz"), "event": list("1123"), "hit": [1, 0, 1, 0]})
    b = pd.DataFrame({"id": list("xy"), "event": list("12"), "hit": [0, 1]})
    gap, n = scores.difference(a, b)
    assert (gap.value, n, scores.accuracy(a).value) == (0.25, 2, 0.5)


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ((0.01, 0.005, 0.015), "supported"),
        ((0.0, -0.01, 0.01), "not supported"),
        ((-0.01, -0.05, 0.03), "inconclusive"),
        ((0.1, np.nan, np.nan), "inconclusive"),
    ],
)
def test_the_rule_for_a_difference_of_two_points(ours, verdict):
    assert verdicts.on_difference(Estimate(*ours), 0.02) == verdict


@pytest.mark.parametrize(
    ("value", "stand_in", "verdict"),
    [
        (0.90, True, "supported"),
        (0.88, False, "inconclusive"),  # outside our own interval, but not the paper's
        (0.85, False, "not supported"),
        (0.85, True, "not testable here"),
    ],
)
def test_the_rule_for_a_score(value, stand_in, verdict):
    assert (
        verdicts.on_score(Estimate(value, value - 0.02, value + 0.02), 0.917, 149, stand_in)
        == verdict
    )
