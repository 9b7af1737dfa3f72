"""What CAN and FGSM do to stored predictions (Appendices A and C)."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from irdnet import statistics
from irdnet.can import alternating_normalization
from irdnet.report import published
from irdnet.report.scores import (
    Results,
    between,
    crosstab,
    difference,
    difference_columns,
    predictions,
    sweep,
)
from irdnet.study.store import Record
from irdnet.study.study import Result

CAN_FORMS: dict[str, dict[str, Any]] = {
    "as in the book": {},
    "threshold 0.5": {"threshold": 0.5},
    "threshold 0.7": {"threshold": 0.7},
    "k = 2": {"k": 2},
    "k = 4": {"k": 4},
    "three rounds": {"iterations": 3},
    "drawing on validation predictions": {"from_validation": True},
}


def can_effect(result: Result, comparisons: int = 1, **options: Any) -> dict[str, Any]:
    raw, adjusted = predictions(result, can=False), predictions(result, can=True, **options)
    gain, n = difference(adjusted, raw, comparisons)
    return {
        **asdict(result.experiment),
        "folds": len(result.records),
        "n": n,
        "without": raw.hit.mean(),
        "with": adjusted.hit.mean(),
        **difference_columns(gain),
        "published_difference": published.can_gain(result.experiment),
        "changed": int((raw.predicted != adjusted.predicted).sum()),
        "for the better": int((adjusted.hit & ~raw.hit).sum()),
        "for the worse": int((raw.hit & ~adjusted.hit).sum()),
        "calibration error without": statistics.calibration_error(raw.confidence, raw.hit),
        "calibration error with": statistics.calibration_error(adjusted.confidence, adjusted.hit),
    }


def can_effects(results: Results) -> pd.DataFrame:
    return pd.DataFrame(can_effect(result, len(results)) for result in results.values() if result)


def can_forms(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        can_effect(result, len(results) * len(CAN_FORMS), **options) | {"form": name}
        for result in filter(None, results.values())
        for name, options in CAN_FORMS.items()
    )


def shifted_prior(results: Results) -> pd.DataFrame:
    """Accuracy when each class in turn keeps all its test threads and the others every fourth."""
    rows = []
    for experiment, result in results.items():
        hits = []
        for record, part in zip(result.records, result.partitions, strict=True):
            truth = np.array([record.labels.index(entry.label) for entry in part.test])
            for common in range(len(record.labels)):
                kept = (truth == common) | (np.arange(len(truth)) % 4 == 0)
                raw = record.probabilities()[kept]
                priors = record.prior, np.bincount(truth[kept], minlength=raw.shape[1]) / len(raw)
                forms = [raw, *(alternating_normalization(raw, prior) for prior in priors)]
                hits.append(np.stack([form.argmax(1) == truth[kept] for form in forms]))
        if result:
            names = "without CAN", "CAN, training prior", "CAN, true prior"
            size = {"folds": len(result.records), "n": len(result.tested)}
            rows.append(
                asdict(experiment) | size | dict(zip(names, np.hstack(hits).mean(1), strict=True))
            )
    return pd.DataFrame(rows)


def attacked(result: Result, epsilon: float) -> pd.DataFrame:
    """Predictions without CAN, before and after FGSM."""
    after = predictions(result, can=False, at=("attack", epsilon)).predicted
    return predictions(result, can=False).assign(after=after)


def label_changes(result: Result, epsilon: float) -> pd.DataFrame:
    return crosstab(attacked(result, epsilon), "predicted", "after", result.corpus.labels)


def drift(
    result: Result, epsilon: float, label: str, comparisons: int
) -> tuple[statistics.Estimate, int]:
    """How much more often FGSM moves a prediction to ``label`` than to another given class."""
    frame = attacked(result, epsilon).query("predicted != @label")
    others = max(len(result.corpus.labels) - 2, 1)
    pull = np.where(
        frame.after == label, 1, np.where(frame.after == frame.predicted, 0, -1 / others)
    )
    return statistics.mean(pull, frame.event, comparisons), len(frame)


def protection(results: Results, epsilon: float) -> pd.DataFrame:
    """Under attack, the full model's accuracy minus that of the one without the event loss."""
    full = [e for e in results if e.variant == "default"]
    rows = []
    for e in full:
        gap, n = between(results, e, replace(e, variant="no-ecl"), len(full), ("attack", epsilon))
        if n:
            rows.append({"dataset": e.dataset, "n": n} | difference_columns(gap))
    return pd.DataFrame(rows)


def pair_distances(results: Results) -> pd.DataFrame:
    """The mean distance between Eq. 7's two outputs, by what differs between the two passes."""
    return pd.DataFrame(
        {"dataset": e.dataset, "folds": len(r.records)}
        | pd.DataFrame(record.details["distances"] for record in r.records).mean().to_dict()
        for e, r in results.items()
        if r
    )


def reading(record: Record) -> str:
    return "intent-head" if record.spec["settings"]["intent_head"] else "capsules only"


def intent_sweep(results: Results) -> pd.DataFrame:
    readings = [reading(result.records[0]) for result in results.values() if result]
    return sweep(results, "intents").assign(reading=readings)


def intent_use(results: Results) -> pd.DataFrame:
    """How evenly and how sharply intents are used, and how alike they are, over the folds."""
    rows = []
    for experiment, result in results.items():
        for record in result.records:
            found = record.details["intents"]
            usage, similarity = np.array(found["usage"]), np.array(found["similarity"])
            apart = similarity[~np.eye(len(usage), dtype=bool)]
            rows.append(
                {
                    "dataset": experiment.dataset,
                    "reading": reading(record),
                    "K": len(usage),
                    "intents in use": np.exp(-(usage * np.log(usage.clip(1e-12))).sum()),
                    "top share per position": found["sharpness"],
                    "cosine between intents": apart.mean() if len(apart) else np.nan,
                }
            )
    if not rows:
        return pd.DataFrame()
    grouped = pd.DataFrame(rows).groupby(["dataset", "reading", "K"])
    return grouped.mean().assign(folds=grouped.size()).reset_index()


def intent_words(results: Results) -> pd.DataFrame:
    """The first rotation's intents, with the source words that belong to each the most."""
    return pd.DataFrame(
        {"dataset": e.dataset, "intent": k + 1, "share": share, "top words": ", ".join(words)}
        for e, result in results.items()
        for found in (record.details["intents"] for record in result.records[:1])
        for k, (share, words) in enumerate(zip(found["usage"], found["words"], strict=True))
    )
