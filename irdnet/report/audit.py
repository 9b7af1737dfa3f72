"""Can a score on this data be trusted? Counts, what the random split leaks, and the floors."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import pandas as pd

from irdnet.data.folds import rotations
from irdnet.data.sources import Data
from irdnet.errors import IrdnetError
from irdnet.files import digest
from irdnet.report import corpus_facts, scores, tables
from irdnet.study.corpus import Corpus
from irdnet.study.evaluate import evaluate
from irdnet.study.grid import Experiment
from irdnet.study.study import Result, Study

FLOOR_THREADS, FLOOR_POSTS = 5_000, 40_000  # past either, the floors run on a sample
FLOOR_TESTS = 300  # threads to test, in as many folds as that takes


@dataclass(frozen=True)
class Audit:
    counts: dict[str, int]
    overlap: dict[str, float]  # under the random split
    floors: pd.DataFrame
    findings: list[str]

    def __str__(self) -> str:
        facts = pd.DataFrame(
            (self.counts | self.overlap).items(), columns=["measure", "value"], dtype=object
        )
        parts = [tables.text(facts)]
        if len(self.floors):
            parts.append(tables.text(tables.accuracies(self.floors, ["split", "model"])))
        return "\n\n".join([*parts, "\n".join(self.findings)])


def audit(data: Data, columns: Mapping[str, str] | None = None) -> Audit:
    corpus = Corpus(data, columns)
    counts, overlap, findings, results = corpus_facts.count(corpus), {}, [], {}
    sample = _sample(corpus)
    if sample is not corpus:
        findings.append(f"The floors ran on a random sample of {len(sample.threads):,} threads.")
    try:
        shares = corpus_facts.overlap(corpus, ["random"])["random"]
        overlap = {f"random split: test threads with their {k}": v for k, v in shares.items()}
        leak = max(shares.values())
        findings.append(
            f"A random split puts the event or a near-duplicate of {leak:.0%} of the test threads "
            "in training." + " Its scores flatter: hold out whole events." * (leak > 0.1)
        )
        study = Study("reference", [sample])
        for split in ("random", sample.unseen_split):
            for model in ("majority", "tfidf", *["timestamp"] * corpus.timed):
                experiment = Experiment(sample.name, split, model)
                results[experiment] = _run(study, experiment, sample)
    except IrdnetError as error:
        findings.append(f"Not everything could be measured. {error}")
    floors = scores.scores(results)
    return Audit(counts, overlap, floors, findings + (_read(floors) if results else []))


def _sample(corpus: Corpus) -> Corpus:
    threads = corpus.threads
    posts = sum(len(thread.posts) for thread in threads)
    size = min(FLOOR_THREADS, max(FLOOR_TESTS, len(threads) * FLOOR_POSTS // posts))
    if size >= len(threads):
        return corpus
    return Corpus(sorted(threads, key=lambda thread: digest(thread.id))[:size])


def _run(study: Study, experiment: Experiment, corpus: Corpus) -> Result:
    most = rotations(corpus.entries, experiment.split)
    folds = min(most, ceil(most * FLOOR_TESTS / len(corpus.entries)))
    folds = most if experiment.split == "leave-one-out" else folds
    specs = (study.spec(experiment, fold) for fold in range(folds))
    return Result(experiment, corpus, [evaluate(spec, corpus, curves=False)[0] for spec in specs])


def _read(floors: pd.DataFrame) -> list[str]:
    usual, unseen = (
        floors[mask].set_index("model")
        for mask in (floors.split == "random", floors.split != "random")
    )
    findings = []
    if "timestamp" in usual.index and usual.low["timestamp"] > usual.high["majority"]:
        findings.append(
            f"The posting time alone gives {usual.accuracy['timestamp']:.0%}: the labels follow "
            "the date, so a model can score well by recognising a period."
        )
    if "tfidf" in unseen.index:
        findings.append(
            f"TF-IDF scores {usual.accuracy['tfidf']:.0%} under a random split and "
            f"{unseen.accuracy['tfidf']:.0%} on unseen events. A model should beat the second."
        )
    return findings
