"""Scores and paired differences, from stored probabilities."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from irdnet import statistics
from irdnet.can import alternating_normalization
from irdnet.detectors.registry import lookup
from irdnet.report import published
from irdnet.statistics import Estimate
from irdnet.study.grid import SEARCH, Experiment
from irdnet.study.study import Result

type Results = Mapping[Experiment, Result]
NOTHING = Estimate(np.nan, np.nan, np.nan)
_AXES = {"replies": "replies", "hours": "hours", "attack": "epsilons"}


def predictions(
    result: Result,
    can: bool | None = None,
    at: tuple[str, float] | None = None,
    from_validation: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """A row per tested thread and fold.

    CAN is applied per test fold, by default to IRDNet only; ``options`` go to it, and
    ``from_validation`` has it draw on validation predictions. ``at`` picks a point of a stored
    curve, such as ``("replies", 4)``, ``("hours", 1)`` or ``("attack", 0.001)``.
    """
    can = lookup(result.experiment.model).can if can is None else can
    frames = []
    for fold, (record, part) in enumerate(zip(result.records, result.partitions, strict=True)):
        rows = record.probabilities(at[0] if at else "test")
        if at:
            rows = rows[list(record.details[_AXES[at[0]]]).index(at[1])]
        if can:
            anchors = record.probabilities("validation") if from_validation else None
            rows = alternating_normalization(rows, record.prior, reference=anchors, **options)
        frame = pd.DataFrame(part.test).assign(fold=fold, confidence=rows.max(1))
        frames.append(frame.assign(predicted=np.array(record.labels)[rows.argmax(1)]))
    frame = pd.concat(frames, ignore_index=True)
    return frame.assign(hit=frame.label == frame.predicted)


def per_thread(frame: pd.DataFrame, column: str = "hit") -> pd.Series:
    """A thread counts once, however often it was tested."""
    return frame.groupby(["id", "event"])[column].mean()


def accuracy(frame: pd.DataFrame) -> Estimate:
    hits = per_thread(frame)
    return statistics.accuracy(hits, hits.index.get_level_values("event"))


def codes(frame: pd.DataFrame, labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """True and predicted classes, as positions in the sorted labels."""
    truth, predicted = (np.searchsorted(labels, list(frame[c])) for c in ("label", "predicted"))
    return truth, predicted


def macro_f1(frame: pd.DataFrame, labels: list[str]) -> Estimate:
    return statistics.macro_f1(*codes(frame, labels), frame.event)


def difference(a: pd.DataFrame, b: pd.DataFrame, comparisons: int = 1) -> tuple[Estimate, int]:
    """The accuracy of a minus that of b, on the threads that both tested, and their number."""
    gaps = (per_thread(a) - per_thread(b)).dropna()
    events = gaps.index.get_level_values("event")
    # Resampled the same way round whichever model comes first, so that the two intervals mirror.
    if next(filter(None, [gaps.sum(), *gaps]), 0) >= 0:
        return statistics.mean(gaps, events, comparisons), len(gaps)
    value, low, high = statistics.mean(-gaps, events, comparisons)
    return Estimate(0 - value, 0 - high, 0 - low), len(gaps)


def between(
    results: Results,
    a: Experiment,
    b: Experiment,
    comparisons: int,
    at: tuple[str, float] | None = None,
) -> tuple[Estimate, int]:
    """The ``difference`` of two experiments. It rests on no threads unless both have been run."""
    if not (results.get(a) and results.get(b)):
        return NOTHING, 0
    return difference(predictions(results[a], at=at), predictions(results[b], at=at), comparisons)


def difference_columns(gap: Estimate) -> dict[str, float]:
    return {"difference": gap.value, "difference_low": gap.low, "difference_high": gap.high}


def score(result: Result) -> dict[str, Any]:
    row = {**asdict(result.experiment), "folds": len(result.records), "n": 0}
    values: dict[str, Any] = dict.fromkeys(["accuracy", "low", "high", "macro_f1"], np.nan)
    if result:
        frame, labels = predictions(result), result.corpus.labels
        f1 = statistics.class_f1(*codes(frame, labels), len(labels))
        row["n"] = frame.id.nunique()
        values = dict(zip(values, [*accuracy(frame), np.nanmean(f1)], strict=True))
        values |= {f"f1_{label}": value for label, value in zip(labels, f1, strict=True)}
    return row | values | {"published": published.accuracy(result.experiment)}


def scores(results: Results) -> pd.DataFrame:
    """A row per experiment; one that has not been run has no folds and NaN for scores."""
    return pd.DataFrame([score(result) for result in results.values()])


def macro_f1s(results: Results) -> pd.DataFrame:
    """``scores``, with an interval for macro-F1."""
    estimates = [
        macro_f1(predictions(r), r.corpus.labels) if r else NOTHING for r in results.values()
    ]
    _, lows, highs = zip(*estimates, strict=True)
    return scores(results).assign(macro_f1_low=lows, macro_f1_high=highs)


def against(results: Results, model: str = "irdnet", variant: str = "default") -> pd.DataFrame:
    """``scores``, with each row's paired difference from one row, adjusted for the table's size."""
    bases = {e: replace(e, model=model, variant=variant) for e in results}
    comparisons = sum(experiment != base for experiment, base in bases.items())
    rows = []
    for experiment, base in bases.items():
        gap, paired = NOTHING, 0
        if experiment != base:
            gap, paired = between(results, experiment, base, comparisons)
        printed = published.accuracy(experiment) - published.accuracy(base)
        columns = difference_columns(gap) | {"paired": paired, "published_difference": printed}
        rows.append(score(results[experiment]) | columns)
    return pd.DataFrame(rows)


def select(results: Results, **wanted: str | tuple[str, ...]) -> dict[Experiment, Result]:
    """The experiments whose fields have the given value, or one of the given values."""
    allowed = {k: (v,) if isinstance(v, str) else v for k, v in wanted.items()}
    return {e: r for e, r in results.items() if all(getattr(e, k) in allowed[k] for k in allowed)}


def shared_folds(results: Results) -> dict[Experiment, Result]:
    """Each experiment, cut to the folds that all of those that have been run share."""
    folds = min((len(result.records) for result in results.values() if result), default=0)
    return {e: replace(result, records=result.records[:folds]) for e, result in results.items()}


def curve(results: Results, axis: str, metric: str = "accuracy") -> pd.DataFrame:
    """The score at each point of a stored curve: ``replies``, ``hours`` or ``attack``."""
    rows = []
    for experiment, result in results.items():
        if result and all(axis in record.arrays for record in result.records):
            points: dict[float, Any] = {0: None} if axis == "attack" else {}  # first, no attack
            points |= {x: (axis, x) for x in result.records[0].details[_AXES[axis]]}
            for x, at in points.items():
                frame, labels = predictions(result, at=at), result.corpus.labels
                estimate = accuracy(frame) if metric == "accuracy" else macro_f1(frame, labels)
                size = {"folds": len(result.records), "n": len(frame)}
                rows.append(asdict(experiment) | size | {"x": x} | estimate._asdict())
    return pd.DataFrame(rows)


def sweep(results: Results, setting: str) -> pd.DataFrame:
    """Accuracy by the value of a setting, or of ``train_folds``."""
    rows = []
    for result in filter(None, results.values()):
        spec, row = result.records[0].spec, score(result)
        rows.append(row | {"x": (spec | spec["settings"])[setting], "value": row["accuracy"]})
    return pd.DataFrame(rows)


def validation_accuracy(result: Result) -> float:
    """On the first rotation's validation threads. It touches no test prediction."""
    record = result.records[0]
    predicted = np.array(record.labels)[record.probabilities("validation").argmax(1)]
    return float(np.mean(predicted == [entry.label for entry in result.partitions[0].validation]))


def search(results: Results) -> pd.DataFrame:
    """The finished searches. The best validation accuracy wins; ties go to the lower loss."""
    rows = []
    for experiment, result in results.items():
        if result and experiment.single_fold and experiment.variant != "printed":
            record, held = result.records[0], result.partitions[0].validation
            truth = range(len(held)), [record.labels.index(entry.label) for entry in held]
            loss = -np.log(record.probabilities("validation")[truth].clip(1e-7)).mean()
            rows.append((experiment.model, experiment.variant, validation_accuracy(result), loss))
    frame = pd.DataFrame(rows, columns=["model", "candidate", "accuracy", "loss"])
    complete = frame.groupby("model").model.transform("size") == frame.model.map(SEARCH).map(len)
    frame = frame[complete]
    best = frame.sort_values(["accuracy", "loss"], ascending=[False, True]).groupby("model").head(1)
    return frame.assign(chosen=frame.index.isin(best.index))


def history(results: Results) -> pd.DataFrame:
    """The first rotation's figures per epoch."""
    return pd.DataFrame(
        asdict(experiment) | {"x": epoch} | row
        for experiment, result in results.items()
        for record in result.records[:1]
        for epoch, row in enumerate(record.history, 1)
    )


def crosstab(frame: pd.DataFrame, rows: str, columns: str, labels: list[str]) -> pd.DataFrame:
    counts = pd.crosstab(frame[rows], frame[columns])
    return counts.reindex(index=labels, columns=labels, fill_value=0)


def confusion(result: Result) -> pd.DataFrame:
    return crosstab(predictions(result), "label", "predicted", result.corpus.labels)
