"""What every registered model promises."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from irdnet import IrdnetError, Post, Thread, load
from irdnet.detectors.registry import MODELS, resolve
from irdnet.features.normalize import normalize, prepare
from irdnet.features.rewrites import Rewrites
from irdnet.files import digest
from irdnet.study.corpus import Corpus
from irdnet.study.saved import TrainedModel

every_model = pytest.mark.parametrize("name", MODELS)
BEHAVIOUR = json.loads(Path(__file__).with_name("behaviour.json").read_text())


@pytest.fixture(scope="module")
def parts(threads):
    return tuple(
        [t for i, t in enumerate(threads) if i % 5 in kept] for kept in ((0, 1, 2), (3,), (4,))
    )


@pytest.fixture(scope="module")
def fitted(make, parts):
    return cache(lambda name: make(name).fit(*parts))


def test_importing_the_graph_library_prints_nothing():
    command = [sys.executable, "-c", "import irdnet.detectors.bigcn"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


@every_model
def test_learns_the_demo_corpus(name, fitted, parts):
    detector, test = fitted(name), parts[2]
    probabilities = detector.predict(test)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-6)
    accuracy = np.mean(probabilities.argmax(1) == detector.targets(test))
    assert accuracy < 0.35 if name == "majority" else accuracy > 0.7


@every_model
def test_labels_odd_threads_alone_as_in_company(name, fitted):
    posts = {
        "one word": [Post("hoax", time=1.0)],
        "no word": [Post("", time=1.0), Post("")],
        "unknown words": [Post("ψψψ 新闻 🔥", time=1.0)],
        "flat": [Post("some say", time=1.0), *[Post("source unclear")] * 40],
        "chain": [Post("they hide", time=1.0), *(Post("fake", parent=i) for i in range(200))],
        "parent comes later": [Post("our guide", time=1.0), Post("wow", 2), Post("thanks")],
        "long": [Post("the ferry burns. " * 400, time=1.0)],
    }
    odd = [Thread(id_, tuple(rows)) for id_, rows in posts.items()]
    together = fitted(name).predict(odd)
    np.testing.assert_allclose(together.sum(1), 1, atol=1e-6)
    np.testing.assert_allclose(together, [fitted(name).predict([t])[0] for t in odd], atol=1e-4)
    assert fitted(name).predict([]).shape == (0, 4)


@every_model
def test_save_and_load_give_the_same_predictions(name, fitted, parts, tmp_path):
    detector = fitted(name)
    card = {
        "data": "demo",
        "split": "random",
        "low": None,
        "training_threads": 1,
        "test_threads": 1,
    }
    card |= dict.fromkeys(["accuracy", "macro_f1", "majority_accuracy"], 0.5)
    model = TrainedModel(detector, detector.predict(parts[1]), card)
    model.save(tmp_path / "model")
    assert list(load(tmp_path / "model").predict(parts[2])) == list(model.predict(parts[2]))


@every_model
def test_held_out_labels_and_rewrites_have_no_effect_and_the_seed_repeats(
    name, fitted, make, parts
):
    train, validation, test = parts
    own = Corpus("demo").rewrites.pairs
    kept = {digest(normalize(thread.source.text)) for thread in train}
    rewrites = Rewrites({key: own[key] if key in kept else ["hoax", "fake"] for key in own})
    relabelled = [replace(thread, label="true", event="one") for thread in test]
    torch.manual_seed(123)  # the caller's random state must not matter either
    again = make(name, rewrites=rewrites).fit(train, validation, relabelled)
    np.testing.assert_array_equal(again.predict(relabelled), fitted(name).predict(test))


@every_model
def test_two_classes_and_no_replies(name, make, threads):
    lone = [t.first(0) for t in threads[:96] if t.label in ("true", "false")]
    detector = make(name, max_epochs=2).fit(lone[::2], lone[1::2])
    assert detector.labels == ["false", "true"]
    np.testing.assert_allclose(detector.predict(threads[:9]).sum(1), 1, atol=1e-6)


def behaviour(make, name, parts):
    detector = make(name, max_epochs=2, learning_rate=0.003).fit(*parts)
    return detector.predict(parts[2][:3]).round(5).tolist()


@pytest.mark.skipif(torch.cuda.is_available(), reason="pinned with the CPU's random numbers")
@every_model
def test_behaviour_is_that_of_the_method_version(name, make, parts):
    """If this fails, old records no longer describe the model: raise its version in the registry,
    and add the new version's line to behaviour.json. Never edit an existing line."""
    found, key = behaviour(make, name, parts), f"{name} {MODELS[name].version}"
    assert key in BEHAVIOUR, f'add "{key}": {found}'
    np.testing.assert_allclose(found, BEHAVIOUR[key], atol=3e-4)


def test_another_seed_is_another_model(make, fitted, parts):
    other = make("irdnet", seed=1, max_epochs=1).fit(*parts)
    assert other.history[0]["total"] != fitted("irdnet").history[0]["total"]


def test_training_rewrites_do_have_an_effect(make, fitted, parts):
    rewrites = Rewrites(dict.fromkeys(Corpus("demo").rewrites.pairs, ("hoax", "fake")))
    other = make("irdnet", rewrites=rewrites, max_epochs=1).fit(*parts)
    assert other.history[0]["total"] != fitted("irdnet").history[0]["total"]


def test_a_loss_that_is_not_finite_fails_the_run(make, parts):
    with pytest.raises(IrdnetError, match="not finite"):
        make("bigcn", learning_rate=1e30).fit(*parts)


def test_early_stopping_restores_the_best_epoch(make, parts):
    detector = make("gru-rnn", max_epochs=60, patience=3).fit(*parts)
    scores = [(row["validation_accuracy"], -row["validation_loss"]) for row in detector.history]
    best = scores.index(max(scores))
    assert len(scores) == best + 1 + 3
    probabilities = detector.predict(parts[1])[range(len(parts[1])), detector.targets(parts[1])]
    assert np.log(probabilities).mean() == pytest.approx(scores[best][1], abs=1e-5)


@pytest.mark.parametrize(
    "changes",
    [{"learning_rat": 1}, {"hidden": 0}, {"hidden": 1.5}, {"dropout": 1}, {"stop_on": "test"}],
)
def test_a_bad_setting_is_named(changes):
    with pytest.raises(IrdnetError, match=next(iter(changes))):
        resolve("irdnet", changes)


@pytest.mark.parametrize("name", ["irdnet", "cican-like"])
def test_bfloat16_training_follows_float32(name, make, parts, monkeypatch):
    gradients = []
    for precision in ("float32", "bfloat16"):
        monkeypatch.setenv("IRDNET_PRECISION", precision)
        detector = make(name)
        detector.labels = sorted({thread.label for thread in parts[0]})
        step, network = detector.stepper(list(map(prepare, parts[0])), []), detector.network
        torch.manual_seed(0)
        step(list(range(24)))
        gradients.append(torch.cat([weight.grad.flatten() for weight in network.parameters()]))
        assert detector.hardware()["precision"] == precision
    exact, fast = gradients
    assert 0 < (fast - exact).norm() < 0.05 * exact.norm()
