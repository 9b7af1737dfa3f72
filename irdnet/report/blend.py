"""The tables of Blend's chapter."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from irdnet.files import home
from irdnet.report import cost, scores, tables
from irdnet.report.names import row_name
from irdnet.report.scores import Results, predictions
from irdnet.statistics import calibration_error, confidence_bins
from irdnet.study import manifest
from irdnet.study.study import Result

AIMS = {"random": 0.92, "event": 0.60}  # set before the model was built
CHOSEN = 27  # the candidate that became Blend


def candidates() -> pd.DataFrame:
    table = pd.read_csv(home() / "results" / "tables" / "blend-candidates.csv")
    table.columns = [name.replace("_", " ").replace("twitter", "T") for name in table.columns]
    return table.assign(chosen=table.candidate == CHOSEN)


def _blends(results: Results) -> Results:
    found = scores.select(results, model="blend", variant="default")
    return {experiment: result for experiment, result in found.items() if result}


def headline(results: Results) -> pd.DataFrame:
    """Blend beside its aim, and on the threads that had no say in choosing its parts."""
    rows = []
    for experiment, result in _blends(results).items():
        row, aim = scores.score(result), np.nan
        first = {"fold": 0, "fold_seed": 0, "train_folds": 7}
        judges = {
            entry.id
            for split in AIMS
            for entry in result.corpus.partition(first | {"split": split}).validation
        }
        frame = predictions(result)
        if experiment.dataset in manifest.BENCHMARKS:
            aim = AIMS[experiment.split]
        outcome = "–" if np.isnan(aim) else "met" if row["accuracy"] >= aim else "missed"
        others = frame.hit[~frame.id.isin(judges)].mean()
        rows.append(
            {key: row[key] for key in ("dataset", "split", "folds", "n")}
            | {"accuracy": tables.interval(row["accuracy"], row["low"], row["high"])}
            | {"aim": aim, "outcome": outcome, "other threads": others}
        )
    return pd.DataFrame(rows)


def gaps(results: Results, rows: str) -> pd.DataFrame:
    """Each other row's paired difference from Blend, with a column per split."""
    frame = scores.against(results, "blend").query("model != 'blend' or variant != 'default'")
    return tables.by_split(frame, ["dataset", rows], tables.differences(frame))


def speed(results: Results) -> pd.DataFrame:
    """Accuracy under each split, and the median seconds of a run under the random one."""
    return pd.DataFrame(
        scores.score(r) | {"seconds": cost.typical(timed.records)}
        for e, r in results.items()
        for timed in [results.get(replace(e, split="random"))]
        if r and timed and e.variant == "default" and e.model not in ("majority", "timestamp")
    )


def reliability(results: Results) -> pd.DataFrame:
    """Mean confidence (``x``) and accuracy per bin of confidence that holds ten or more threads."""
    rows = []
    for experiment, result in _blends(results).items():
        frame = predictions(result)
        for _, part in frame.groupby(confidence_bins(frame.confidence)):
            if len(part) >= 10:
                point = {"x": part.confidence.mean(), "value": part.hit.mean()}
                rows.append(asdict(experiment) | point)
    return pd.DataFrame(rows)


def calibration(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        asdict(experiment)
        | {"folds": len(result.records), "n": len(frame)}
        | {"mean confidence": frame.confidence.mean(), "accuracy": frame.hit.mean()}
        | {"calibration error": calibration_error(frame.confidence, frame.hit)}
        for experiment, result in _blends(results).items()
        for frame in [predictions(result)]
    )


def coverage(results: Results) -> pd.DataFrame:
    """Accuracy on the surest share ``x`` of the threads."""
    rows = []
    for experiment, result in _blends(results).items():
        frame = predictions(result).sort_values("confidence", ascending=False, kind="stable")
        for share in (0.1, 0.25, 0.5, 0.75, 1):
            kept = frame.head(max(1, round(share * len(frame))))
            rows.append(asdict(experiment) | {"x": share} | scores.accuracy(kept)._asdict())
    return pd.DataFrame(rows)


def unshared(results: Results) -> pd.DataFrame:
    """Scores on the threads that are in neither Twitter15 nor Twitter16."""
    listings = filter(None, map(manifest.listing, manifest.BENCHMARKS))
    shared = {entry.id for listing in listings for entry in listing.entries}
    return pd.DataFrame(_without(result, shared) for result in results.values() if result)


def _without(result: Result, ids: set[str]) -> dict[str, object]:
    frame = predictions(result)
    frame = frame[~frame.id.isin(ids)]
    return {
        "model": row_name(result.experiment.model, result.experiment.variant),
        "folds": len(result.records),
        "n": len(frame),
        "macro-F1": tables.interval(*scores.macro_f1(frame, result.corpus.labels)),
        "accuracy": tables.interval(*scores.accuracy(frame)),
        "calibration error": calibration_error(frame.confidence, frame.hit),
    }
