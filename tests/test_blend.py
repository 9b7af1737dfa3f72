from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from irdnet import IrdnetError, Post, Thread
from irdnet.detectors import blend
from irdnet.detectors.registry import MODELS
from irdnet.detectors.ridge import View, balance, class_shares, mixture, ridge
from irdnet.features.pretrained import SENTENCE_ENCODERS
from irdnet.study.grid import BLEND_VARIANTS, Experiment
from irdnet.study.study import Study


@given(st.integers(0, 99), st.integers(2, 30))
def test_ridge_is_the_closed_form_on_the_summed_kernels(seed, n):
    rng = np.random.default_rng(seed)
    a, b, targets = rng.normal(size=(n, 5)), rng.normal(size=(n, 3)), rng.normal(size=(n, 2))
    penalties = rng.uniform(0.1, 2, n)
    views = [(View(sparse.csr_array(a), 5), 1), (View(b, 6, lambda w: 2 * w), 0.5)]
    (on_a, on_b), bias = ridge(views, targets, penalties)
    kernel = (a @ a.T + b @ b.T) / 8 + 1
    expected = kernel @ np.linalg.solve(kernel + np.diag(penalties), targets)
    np.testing.assert_allclose(a @ on_a + b @ on_b + bias, expected, atol=2e-3)


def test_balance_by_hand():
    labels, events = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 2])
    np.testing.assert_allclose(balance(labels, events, 1), [0.5, 0.5, 1, 2])
    np.testing.assert_allclose(balance(labels, events, 0), [2 / 3, 2 / 3, 2 / 3, 2])


def test_the_mixture_is_calibrated_and_ignores_a_misleading_part():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 3))
    labels = (2 * logits + rng.gumbel(size=logits.shape)).argmax(1)
    misleading = rng.normal(size=logits.shape) - np.eye(3)[labels]
    factors = mixture(np.stack([logits, misleading]), labels, np.ones(4000))
    np.testing.assert_allclose(factors, [2, 0], atol=0.1)


def test_uneven_classes_count_unless_one_event_explains_them():
    labels = np.repeat([0, 1], [300, 100])
    np.testing.assert_allclose(class_shares(labels, np.arange(400)), [0.75, 0.25], atol=0.01)
    one_large = np.r_[np.zeros(200, int), np.arange(1, 201)]
    assert class_shares(labels, one_large)[0] < 0.7
    np.testing.assert_allclose(class_shares(labels[200:], np.arange(200)), [0.5, 0.5])


def test_reads_names_only_when_asked(make):
    threads = [
        Thread(str(i), (Post("the ferry"), Post(f"@{name} well")), name)
        for i, name in enumerate(["ann", "bob"] * 10)
    ]
    hidden, shown = (
        make("blend", names=names).fit(threads[:12], threads[12:]).predict(threads[:2])
        for names in (False, True)
    )
    np.testing.assert_allclose(hidden, 0.5, atol=1e-3)
    assert shown[0, 0] > 0.9 and shown[1, 1] > 0.9


def test_ids_and_dates_change_nothing(make, threads):
    moved = [
        replace(t, id=t.id[::-1], posts=tuple(replace(p, time=None) for p in t.posts))
        for t in threads
    ]
    a, b = (make("blend").fit(x[::3], x[1::3]).predict(x[2::3]) for x in (threads, moved))
    np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("variant", [name for name in BLEND_VARIANTS if name != "names"])
def test_every_part_has_an_effect(variant, make, threads):
    full, less = (
        make("blend", **changes).fit(threads[::3], threads[1::3]).predict(threads[2::3])
        for changes in ({}, BLEND_VARIANTS[variant])
    )
    assert np.abs(full - less).max() > 1e-3


def test_learns_with_fewer_landmarks_than_threads(make, threads, monkeypatch):
    monkeypatch.setattr(blend, "LANDMARKS", 10)
    detector, test = make("blend").fit(threads[::3], threads[1::3]), threads[2::3]
    assert len(detector.arrays["landmarks"]) == 10
    assert np.mean(detector.predict(test).argmax(1) == detector.targets(test)) > 0.7


def test_needs_a_part(make, threads):
    with pytest.raises(IrdnetError, match="memory, its generalist or both"):
        make("blend", memory=False, generalist=False).fit(threads[::3], threads[1::3])


def test_has_its_own_encoders_unless_the_user_names_one():
    experiment, other = Experiment("twitter16", model="blend"), "a/b@" + "0" * 40
    for profile in ("reference", "paper"):
        assert Study(profile).spec(experiment, 0).encoder == SENTENCE_ENCODERS[0]
    assert Study(encoder=other).spec(experiment, 0).encoder == other
    assert MODELS["blend"].reply_encoder(SENTENCE_ENCODERS[0]) == SENTENCE_ENCODERS[1]
    assert MODELS["blend"].reply_encoder(other) == other
