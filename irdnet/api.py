"""Training, loading and comparing models on any data. The command line is a thin layer on this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irdnet.data.sources import Data
from irdnet.detectors.registry import lookup
from irdnet.errors import IrdnetError
from irdnet.files import cache_dir
from irdnet.study.corpus import Corpus
from irdnet.study.evaluate import evaluate
from irdnet.study.grid import Experiment
from irdnet.study.saved import TrainedModel
from irdnet.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

load = TrainedModel.load


def train(
    data: Data,
    model: str = "irdnet",
    *,
    split: str | None = None,
    encoder: str = "",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    rewrites: str | Path | None = None,
) -> TrainedModel:
    """Fit a model on 70% of the data and score it on 10%, by default from events it never saw."""
    if model == "timestamp":
        raise IrdnetError("timestamp measures leakage and is no detector; `audit` reports it.")
    lookup(model)
    corpus = Corpus(data, columns, Path(rewrites) if rewrites else None)
    study = Study(_profile(data), [corpus], 1, encoder, seed, settings=dict(settings or {}))
    spec = study.spec(Experiment(corpus.name, split or corpus.unseen_split, model), fold=0)
    record, detector = evaluate(spec, corpus, curves=False)
    return TrainedModel.of(detector, record, corpus)


def compare(
    data: Data,
    models: Sequence[str] = ("irdnet", "bigcn", "tfidf", "majority"),
    *,
    split: str | None = None,
    folds: int = 10,
    encoder: str = "",
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    rewrites: str | Path | None = None,
    executor: str = "",
    store: str | Path | None = None,
) -> "pd.DataFrame":  # noqa: UP037  (unquoted, inspect.signature fails: pd is not loaded)
    """The book's Table 1 for this data. Finished runs are kept, so a second call resumes."""
    from irdnet.report.scores import against

    for model in models:
        lookup(model)
    corpus = Corpus(data, columns, Path(rewrites) if rewrites else None)
    folder = Path(store) if store else cache_dir("compare")
    study = Study(_profile(data), [corpus], folds, encoder, seed, executor=executor, store=folder)
    split = split or corpus.unseen_split
    return against(study.results(Experiment(corpus.name, split, m) for m in models))


def _profile(data: Data) -> str:
    return "demo" if data == "demo" else "reference"
