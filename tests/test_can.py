import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdnet import alternating_normalization
from irdnet.can import top_k_entropy

VECTORS = json.loads(Path(__file__).with_name("can_vectors.json").read_text())
PROBS, PRIOR = np.array(VECTORS["probs"]), VECTORS["prior"]


def test_entropy_matches_the_outside_values():
    np.testing.assert_allclose(top_k_entropy(PROBS), VECTORS["top3_entropy"], atol=1e-7)


@pytest.mark.parametrize("case", VECTORS["cases"])
def test_matches_the_can_authors_outputs(case):
    options = {name: case[name] for name in ("threshold", "alpha", "iterations")}
    expected = PROBS.copy()
    expected[case["low_confidence_rows"]] = case["output"]
    np.testing.assert_allclose(
        alternating_normalization(PROBS, PRIOR, **options), expected, atol=1e-7
    )


def test_nothing_changes_without_a_confident_row():
    np.testing.assert_array_equal(alternating_normalization(PROBS[4:6], PRIOR), PROBS[4:6])


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_with_a_reference_each_row_stands_alone(seed, classes):
    rng = np.random.default_rng(seed)
    rows, reference = rng.dirichlet([5] * classes, 6), rng.dirichlet([0.05] * classes, 9)
    prior = rng.dirichlet([3] * classes)
    together = alternating_normalization(rows, prior, reference=reference)
    alone = [alternating_normalization([row], prior, reference=reference)[0] for row in rows]
    np.testing.assert_allclose(together, alone)
    np.testing.assert_allclose(together.sum(1), 1)


@pytest.mark.parametrize("probs", [[[2.0, -1, 0, 0]], [[np.nan] * 4], [0.25] * 4, [[0.5, 0.5]]])
def test_refuses_what_is_not_a_table_of_probabilities(probs):
    with pytest.raises(ValueError, match="probs"):
        alternating_normalization(probs, PRIOR)
