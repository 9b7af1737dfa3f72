"""The paper's own figures, from ``published.toml``."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from irdnet.study.grid import Experiment

FIGURES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def row(experiment: Experiment) -> dict[str, float]:
    """What the paper prints for an experiment: its accuracy, and in Table 1 each class's F1."""
    table1, table2 = (FIGURES[name].get(experiment.dataset, {}) for name in ("table1", "table2"))
    if experiment.split != "random":
        return {}
    if experiment.variant in ("default", "printed") and experiment.model in table1:
        return dict(zip(FIGURES["table1"]["columns"], table1[experiment.model], strict=True))
    if experiment.model == "irdnet" and experiment.variant in table2:
        return {"accuracy": table2[experiment.variant]}
    return {}


def accuracy(experiment: Experiment) -> float:
    return row(experiment).get("accuracy", np.nan)


def can_gain(experiment: Experiment) -> float:
    """Table 3, which has the full model alone."""
    if experiment != Experiment(experiment.dataset):
        return np.nan
    return accuracy(experiment) - FIGURES["table3"].get(experiment.dataset, np.nan)


def inconsistent_rows(tolerance: float = 0.015) -> pd.DataFrame:
    """The rows of Table 1 whose accuracy is not near the mean of their four F1 scores."""
    rows = [
        (dataset, model, printed, np.mean(f1), printed - np.mean(f1), printed > max(f1))
        for dataset in ("twitter15", "twitter16")
        for model, (printed, *f1) in FIGURES["table1"][dataset].items()
        if abs(printed - np.mean(f1)) > tolerance
    ]
    columns = ["dataset", "model", "accuracy", "mean F1", "gap", "above every F1"]
    return pd.DataFrame(rows, columns=columns)
