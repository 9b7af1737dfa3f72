"""One run, from a spec to a record. This is the only place that holds test labels."""

import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from irdnet import machine
from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector
from irdnet.detectors.registry import create, lookup
from irdnet.features.normalize import prepare
from irdnet.study.corpus import Corpus
from irdnet.study.spec import RunSpec
from irdnet.study.store import Record

REPLIES = (0, 1, 2, 4, 8, 16, 32)
HOURS = (0, 0.25, 1, 4, 24)
EPSILONS = (0.001, 0.003, 0.01, 0.03, 0.1)
_WITHOUT_CURVES = ("use_bilstm", "use_capsules", "intent_loss", "intent_head", "intents")


def warm(spec: RunSpec, corpus: Corpus) -> None:
    """Fill the feature caches, so that no run's time holds that work and no two runs repeat it."""
    if spec.encoder is None:
        return
    from irdnet.features.encoder import Encoder
    from irdnet.features.entities import entities

    sources = corpus.sources
    texts = {reply.text for thread in corpus.threads for reply in prepare(thread).replies}
    if "ner" in spec.settings:
        texts.update(*entities(sources, spec.settings["ner"]).values())
    if spec.rewrites:
        sources = {view for source in sources for view in corpus.rewrites.views(source)}
    if (model := lookup(spec.model)).own_encoders:
        Encoder(spec.encoder).encode(means=sources)
        Encoder(model.reply_encoder(spec.encoder)).encode(means=texts)
    else:
        Encoder(spec.encoder).encode(sources, texts)


def evaluate(spec: RunSpec, corpus: Corpus, curves: bool = True) -> tuple[Record, Detector]:
    by_id = {thread.id: thread for thread in corpus.threads}
    parts = corpus.partition(vars(spec))
    train, validation, test = ([by_id[entry.id] for entry in part] for part in parts)
    hidden = [thread.unlabelled() for thread in test]

    def unfitted() -> Detector:
        rewrites = corpus.rewrites if spec.rewrites else None
        return create(
            spec.model, spec.settings, seed=spec.seed, encoder=spec.encoder, rewrites=rewrites
        )

    detector: Any = unfitted()
    machine.reset_peak_memory()
    start, cpu_start = time.perf_counter(), time.process_time()
    detector.fit(train, validation, hidden)
    provenance = {
        "seconds": round(time.perf_counter() - start, 3),
        "cpu_seconds": round(time.process_time() - cpu_start, 3),
        "peak_memory_mb": machine.peak_memory_mb(),
        **detector.hardware(),
        "versions": machine.versions(),
        "commit": machine.commit(),
    }
    arrays = {"validation": detector.predict(validation), "test": detector.predict(hidden)}
    axes = _curves(spec, test) if curves else {}
    details: dict[str, Any] = dict(axes)
    if axes:
        # A graph built from whole test threads has already seen the replies that are cut here.
        early = unfitted().fit(train, validation) if detector.transductive else detector
    if "replies" in axes:
        arrays["replies"] = np.stack([early.predict([t.first(n) for t in hidden]) for n in REPLIES])
    if "hours" in axes:
        arrays["hours"] = np.stack([early.predict([t.within(h) for t in hidden]) for h in HOURS])
    if "epsilons" in axes:
        arrays["attack"] = detector.attack([replace(t, event=None) for t in test], EPSILONS)
    if curves and spec.model == "irdnet" and spec.split == "random" and spec.train_folds == 7:
        details |= _examine(detector, validation)
    history = [{k: round(value, 6) for k, value in row.items()} for row in detector.history]
    record = Record(
        asdict(spec), detector.labels, detector.prior, history, details, provenance, arrays
    )
    return record, detector


def _curves(spec: RunSpec, test: list[Thread]) -> dict[str, tuple[float, ...]]:
    """The curves that a chapter may draw from this run. The others would only fill its record."""
    usual = lookup(spec.model).settings
    if spec.split not in ("random", "leave-one-out") or spec.train_folds != 7:
        return {}
    timed = all(post.time is not None for thread in test for post in thread.posts)
    if spec.split == "leave-one-out":
        return {"hours": HOURS} if timed else {}
    if any(spec.settings.get(name) != usual.get(name) for name in _WITHOUT_CURVES):
        return {}
    found: dict[str, tuple[float, ...]] = {"replies": REPLIES} | ({"hours": HOURS} if timed else {})
    return found | ({"epsilons": EPSILONS} if spec.model == "irdnet" else {})


def _examine(detector: Any, validation: list[Thread]) -> dict[str, Any]:
    from irdnet.detectors.introspection import describe_intents, pair_distances

    return {
        "intents": describe_intents(detector, validation),
        "distances": pair_distances(detector, validation),
    }
