"""A fitted detector with its held-out score, and the folder that keeps it."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import numpy as safetensors

from irdnet.can import alternating_normalization
from irdnet.data.sources import Data, stream
from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector
from irdnet.detectors.registry import create, lookup
from irdnet.errors import IrdnetError
from irdnet.files import digest
from irdnet.statistics import summarize
from irdnet.study.corpus import Corpus
from irdnet.study.store import Record

FORMAT = 1
CHUNK = 2048  # threads in memory at once
CAUTION = "It recognises stories and styles like those it was trained on. It does not check facts."
_HELD_OUT = {
    "random": "drawn at random, so that their events may also be in training",
    "event": "from events (or groups of near-duplicate posts) that training never saw",
    "leave-one-out": "from one event that training never saw",
    "time": "the newest of each class",
}


class Prediction(NamedTuple):
    thread_id: str
    label: str
    probabilities: dict[str, float]


@dataclass(frozen=True)
class TrainedModel:
    detector: Detector
    validation: np.ndarray  # raw probabilities, against which CAN adjusts each new prediction
    card: dict[str, Any]

    @classmethod
    def of(cls, detector: Detector, record: Record, corpus: Corpus) -> TrainedModel:
        """Score the run's test threads just as ``predict`` would label them."""
        spec = record.spec
        train, _, test = corpus.partition(spec)
        model = cls(detector, record.probabilities("validation"), {})
        truth = np.array([detector.labels.index(entry.label) for entry in test])
        predicted = model._adjusted(record.probabilities()).argmax(1)
        model.card.update(
            data=corpus.name,
            split=spec["split"],
            training_threads=len(train),
            test_threads=len(test),
            test_events=len({entry.event for entry in test}),
            majority_accuracy=float(np.mean(truth == np.argmax(detector.prior))),
            **summarize(truth, predicted, [entry.event for entry in test]),
        )
        return model

    @property
    def labels(self) -> list[str]:
        return self.detector.labels

    @property
    def summary(self) -> str:
        card, encoder = self.card, self.detector.encoder
        interval = "" if card["low"] is None else f" (95%: {card['low']:.3f} to {card['high']:.3f})"
        return (
            f"{self.detector.name}{f' on {encoder}' if encoder else ''}, trained on "
            f"{card['training_threads']} threads of {card['data']}"
            f"{' (synthetic)' if card['data'] == 'demo' else ''}.\n"
            f"Held-out accuracy {card['accuracy']:.3f}{interval}, macro-F1 {card['macro_f1']:.3f}; "
            f"the commonest training label scores {card['majority_accuracy']:.3f}.\n"
            f"Measured on {card['test_threads']} threads, {_HELD_OUT[card['split']]}.\n{CAUTION}"
        )

    def predict(self, data: Data) -> Iterator[Prediction]:
        """A prediction per thread, in order. No thread's result depends on another."""
        for threads in chunks(stream(data)):
            rows = self._adjusted(self.detector.predict(threads))
            for thread, row in zip(threads, rows, strict=True):
                probabilities = dict(zip(self.labels, row.tolist(), strict=True))
                yield Prediction(thread.id, self.labels[row.argmax()], probabilities)

    def _adjusted(self, probabilities: np.ndarray) -> np.ndarray:
        if not lookup(self.detector.name).can:
            return probabilities
        prior = self.detector.prior
        return alternating_normalization(probabilities, prior, reference=self.validation)

    def save(self, folder: str | Path) -> None:
        """Write a new folder, whole or not at all."""
        folder, detector = require_unused(Path(folder)).resolve(), self.detector
        arrays = detector.arrays | {"validation": self.validation}
        files = {
            "weights.safetensors": safetensors.save({k: v.copy("C") for k, v in arrays.items()}),
            "state.json": json.dumps(detector.state).encode(),
        }
        about = {
            "model": detector.name,
            "method": lookup(detector.name).version,
            "settings": detector.settings,
            "seed": detector.seed,
            "encoder": detector.encoder,
            "labels": detector.labels,
            "prior": detector.prior,
            "card": self.card,
            "sha256": {name: hashlib.sha256(raw).hexdigest() for name, raw in files.items()},
        }
        about = {"format": FORMAT, **about, "checksum": digest(about)}
        files["model.json"] = json.dumps(about, indent=1).encode()
        card = "".join(f"    {line}\n" for line in self.summary.splitlines())
        files["README.md"] = f"# Model card\n\n{card}".encode()
        partial = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.tmp")
        try:
            partial.mkdir(parents=True)
            for name, raw in files.items():
                (partial / name).write_bytes(raw)
            partial.rename(folder)  # refused by the system if the folder has been filled meanwhile
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    @classmethod
    def load(cls, folder: str | Path) -> TrainedModel:
        try:
            about = json.loads(Path(folder, "model.json").read_bytes())
            if about.pop("format") > FORMAT:
                raise IrdnetError(f"{folder} was saved by a newer irdnet. Upgrade to load it.")
            if about.pop("checksum") != digest(about):
                raise ValueError("model.json has changed")
            files = {n: Path(folder, n).read_bytes() for n in ("weights.safetensors", "state.json")}
            for name, raw in files.items():
                if hashlib.sha256(raw).hexdigest() != about["sha256"][name]:
                    raise ValueError(f"{name} has changed")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise IrdnetError(f"{folder} is not a model folder, or is damaged: {error}") from error
        model = lookup(about["model"])
        if about["method"] > model.version:
            raise IrdnetError(f"{folder} was saved by a newer irdnet. Upgrade to load it.")
        settings = {**model.added, **about["settings"]}
        detector = create(about["model"], settings, seed=about["seed"], encoder=about["encoder"])
        detector.labels, detector.prior = about["labels"], about["prior"]
        detector.state = json.loads(files["state.json"])
        detector.arrays = safetensors.load(files["weights.safetensors"])
        return cls(detector, detector.arrays.pop("validation"), about["card"])


def chunks(threads: Iterable[Thread]) -> Iterator[list[Thread]]:
    remaining = iter(threads)
    while chunk := list(islice(remaining, CHUNK)):
        yield chunk


def require_unused(path: Path) -> Path:
    """Refuse an output path that holds anything, or that cannot be written."""
    if path.is_symlink() or (path.exists() and not (path.is_dir() and not any(path.iterdir()))):
        raise IrdnetError(f"{path} already exists. Choose a new name, or remove it yourself.")
    above = next(parent for parent in path.resolve().parents if parent.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise IrdnetError(f"Cannot write {path}: {above} is not a folder that you may write to.")
    return path
