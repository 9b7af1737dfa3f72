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

    detector = unfitted()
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
    details: dict[str, Any] = {}
    if curves and spec.split in ("random", "leave-one-out") and spec.train_folds == 7:
        # A graph built from whole test threads has already seen the replies that are cut here.
        early = unfitted().fit(train, validation) if detector.transductive else detector
        details["replies"] = REPLIES
        arrays["replies"] = np.stack([early.predict([t.first(n) for t in hidden]) for n in REPLIES])
        if all(post.time is not None for thread in test for post in thread.posts):
            details["hours"] = HOURS
            arrays["hours"] = np.stack(
                [early.predict([t.within(h) for t in hidden]) for h in HOURS]
            )
        if spec.model == "irdnet":
            arrays["attack"], diagnostics = _examine(detector, validation, test)
            details |= diagnostics
    history = [{k: round(value, 6) for k, value in row.items()} for row in detector.history]
    record = Record(
        asdict(spec), detector.labels, detector.prior, history, details, provenance, arrays
    )
    return record, detector


def _examine(
    detector: Any, validation: list[Thread], test: list[Thread]
) -> tuple[np.ndarray, dict[str, Any]]:
    from irdnet.detectors.introspection import describe_intents, pair_distances

    return detector.attack([replace(t, event=None) for t in test], EPSILONS), {
        "epsilons": EPSILONS,
        "intents": describe_intents(detector, validation),
        "distances": pair_distances(detector, validation),
    }
