import json
import signal
import subprocess
import sys
import time
from dataclasses import asdict, replace

import numpy as np
import pytest

from irdnet import IrdnetError, load
from irdnet.data.folds import partition
from irdnet.detectors.registry import MODELS
from irdnet.detectors.textgcn import TextGCN
from irdnet.study import executors, grid, store
from irdnet.study.corpus import Corpus
from irdnet.study.evaluate import _curves, evaluate
from irdnet.study.grid import Experiment
from irdnet.study.spec import RunSpec
from irdnet.study.study import Study

TFIDF, IRDNET = Experiment("demo", model="tfidf"), Experiment("demo")


@pytest.fixture
def study(tmp_path):
    return Study("demo", folds=2, store=tmp_path)


def test_the_key_is_pinned_and_every_field_is_in_it():
    spec = RunSpec("f" * 16, "random", 0, 0, 7, 0, "tfidf", 1, 1, {"c": 1.0}, None, None)
    assert spec.key == "3e8b0d4e8aa8452f"
    changes = dict.fromkeys(asdict(spec), 9) | {"model": "probe", "settings": {"c": 2.0}}
    assert len({spec.key} | {replace(spec, **{k: v}).key for k, v in changes.items()}) == 13


def test_an_added_setting_keeps_old_keys_and_a_changed_default_does_not(study, monkeypatch):
    old, model = study.spec(TFIDF, 0).key, MODELS["tfidf"]
    for default, same in ((1, True), (2, False)):
        later = replace(model, settings={**model.settings, "new": default}, added={"new": 1})
        monkeypatch.setitem(MODELS, "tfidf", later)
        assert (study.spec(TFIDF, 0).key == old) == same


@pytest.mark.parametrize(
    ("chapter", "axis"), [("early", "replies"), ("perturbation", "epsilons"), ("pheme", "hours")]
)
def test_runs_keep_the_curves_that_their_chapter_draws(study, chapter, axis):
    threads = study.corpus("demo").threads
    for experiment in grid.CHAPTERS[chapter]("demo"):
        spec = replace(study.spec(replace(experiment, split="random"), 0), split=experiment.split)
        assert (axis in _curves(spec, threads)) == (spec.train_folds == 7), experiment


def test_what_a_model_does_not_use_is_not_in_its_key(study):
    assert (study.spec(TFIDF, 0).encoder, study.spec(TFIDF, 0).rewrites) == (None, None)
    assert study.spec(replace(IRDNET, variant="no-ihclm"), 0).rewrites is None
    assert study.spec(replace(IRDNET, variant="intents=4"), 0).key == study.spec(IRDNET, 0).key
    assert grid.at("twitter15", "contrastive_weight", 0.01) == Experiment("twitter15")


def test_runs_are_trained_once_and_fold_by_fold(study, monkeypatch):
    trained = []
    monkeypatch.setattr(
        executors, "evaluate", lambda s, c: trained.append(s.fold) or evaluate(s, c)
    )
    wanted = [TFIDF, replace(TFIDF, model="majority")]
    first, second = study.results(wanted), study.results(wanted)
    assert trained == [0, 0, 1, 1]
    assert first[TFIDF].records[1].provenance == second[TFIDF].records[1].provenance


def test_a_record_holds_what_the_chapters_need_and_its_weights_are_cached(study, empty_cache):
    result = study.one_run(f"{IRDNET}/0")
    record = result.records[0]
    shapes = {name: array.shape[:-1] for name, array in record.arrays.items()}
    assert shapes == {
        "validation": (40,),
        "test": (20,),
        "replies": (7, 20),
        "hours": (5, 20),
        "attack": (5, 20),
    }
    assert {"cross_entropy", "event", "intent", "validation_accuracy"} <= record.history[0].keys()
    np.testing.assert_array_equal(record.arrays["replies"][-1], record.arrays["test"])
    truth = range(20), [record.labels.index(entry.label) for entry in result.tested]
    weak, strong = (record.probabilities("attack")[i][truth].mean() for i in (0, -1))
    assert strong < weak <= record.probabilities()[truth].mean()
    by_id = {thread.id: thread for thread in result.corpus.threads}
    cached = load(empty_cache / "models" / study.spec(IRDNET, 0).key).detector
    found = cached.predict([by_id[entry.id] for entry in result.tested])
    np.testing.assert_allclose(found, record.probabilities(), atol=1e-3)


def test_test_labels_change_only_the_attack(study):
    corpus, spec = study.corpus("demo"), study.spec(replace(IRDNET, variant="max_epochs=2"), 0)
    tested = {entry.id for entry in partition(corpus.entries, "random", 0).test}
    other = Corpus("demo")
    other.entries = corpus.entries  # the same folds
    other.threads = [replace(t, label="true") if t.id in tested else t for t in corpus.threads]
    a, b = (evaluate(spec, c)[0].arrays for c in (corpus, other))
    assert [name for name in a if not np.array_equal(a[name], b[name])] == ["attack"]


def test_textgcn_is_tested_on_cut_threads_with_a_graph_that_never_held_them(study, monkeypatch):
    graphs, predict = [], TextGCN._predict

    def spy(self, threads):
        graphs.append(len(self.arrays["scale"]) - len(self.state["words"]))
        return predict(self, threads)

    monkeypatch.setattr(TextGCN, "_predict", spy)
    evaluate(study.spec(replace(TFIDF, model="textgcn"), 0), study.corpus("demo"))
    assert graphs == [200] * 2 + [180] * 12


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: b"",
        lambda raw: raw[:-9],
        lambda raw: raw[:-1] + bytes([raw[-1] ^ 1]),
        lambda raw: raw.replace(b"unverified", b"unverifieD"),
    ],
)
def test_a_damaged_record_is_named(damage, study):
    study.results([TFIDF])
    path = study.store.path(study.spec(TFIDF, 1))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(IrdnetError, match=f"{path.name} is damaged"):
        study.results([TFIDF])


def test_a_newer_record_is_not_called_damaged(study, monkeypatch):
    study.results([TFIDF])
    monkeypatch.setattr(store, "FORMAT", 0)
    with pytest.raises(IrdnetError, match="newer irdnet"):
        study.results([TFIDF])


def test_without_training_a_missing_record_names_the_command(study):
    study.may_train = False
    with pytest.raises(IrdnetError, match=r"demo/random/tfidf/default/0.*make runs"):
        study.results([TFIDF])


@pytest.mark.parametrize("executor", ["local", "pool:2"])
def test_a_failed_run_is_reported_and_the_others_are_kept(executor, study):
    study.executor, study.folds = executor, 1
    broken = Experiment("demo", "random", "gru-rnn", "learning_rate=1e38")
    with pytest.raises(IrdnetError, match=r"(?s)1 of 2 runs failed.*gru-rnn.*not finite"):
        study.results([broken, TFIDF])
    assert study.spec(TFIDF, 0) in study.store and study.spec(broken, 0) not in study.store


def test_missing_data_fails_only_its_own_runs(study, tmp_path, empty_cache, monkeypatch):
    monkeypatch.setenv("IRDNET_DATA_MIRROR", str(tmp_path))
    with pytest.raises(IrdnetError, match=r"(?s)2 of 4 runs failed.*twitter16_labels.txt"):
        study.results([Experiment("twitter16", model="probe"), TFIDF])
    assert study.spec(TFIDF, 1) in study.store


def test_killed_and_started_twice_no_run_is_lost_or_repeated(tmp_path):
    script = f"""
import time
from pathlib import Path
from irdnet.study import executors
from irdnet.study.study import Experiment, Study

def slowly(spec, corpus, evaluate=executors.evaluate):
    time.sleep(0.1)
    print(spec.fold, flush=True)
    return evaluate(spec, corpus)

executors.evaluate = slowly
study = Study("demo", folds=10, store=Path({str(tmp_path)!r}))
study.results([Experiment("demo", model="majority")])
"""

    def start():
        return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)

    with start() as first:
        while not list(tmp_path.rglob("*.safetensors")) and first.poll() is None:
            time.sleep(0.01)
        first.send_signal(signal.SIGKILL)
    kept = {int(path.name.split("-")[1]) for path in tmp_path.rglob("*.safetensors")}
    with start() as a, start() as b:
        trained = [int(fold) for process in (a, b) for fold in process.communicate()[0].split()]
    assert (a.returncode, b.returncode) == (0, 0)
    assert kept and sorted([*kept, *trained]) == list(range(10))


def test_own_data_never_lands_in_the_committed_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "twitter15").mkdir()
    own = Study("reference", "./twitter15")
    assert own.datasets == ["own-twitter15"]
    assert [s.store.folder.name for s in (Study(), own, Study(seed=1))] == [
        "results",
        "reference",
        "reference",
    ]


def test_specs_records_and_reports_import_no_torch_and_need_no_data(tmp_path):
    script = """
import importlib, json, pkgutil, sys
import irdnet
light = sorted({"numpy", "torch"} & set(sys.modules))
for package in ("irdnet.study", "irdnet.report"):
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
study = irdnet.study.study.Study()
study.may_train = False
runs = sum(len(result.records) for result in study.chapter().values())
print(json.dumps([light, "torch" in sys.modules, runs > 0]))
"""
    nothing = {
        "IRDNET_CACHE": str(tmp_path),
        "IRDNET_DATA_MIRROR": str(tmp_path),
        "HOME": str(tmp_path),
    }
    output = subprocess.check_output([sys.executable, "-c", script], env=nothing)
    assert json.loads(output) == [[], False, True]
