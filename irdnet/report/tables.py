"""Frames of scores as tables for people: in Markdown, or as text for a terminal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from irdnet.report import published
from irdnet.report.names import row_name, shown
from irdnet.report.prose import counted, escape, figure, printable
from irdnet.report.verdicts import INCONCLUSIVE
from irdnet.study.grid import Experiment

_NAMED = ("dataset", "model", "variant")


def number(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else ""
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float):
        return "–" if np.isnan(value) else f"{value:.3f}"
    return str(value)


def interval(value: float, low: float, high: float, signed: bool = False) -> str:
    if np.isnan(value):
        return "–"
    a, b, c = (figure(x, "+z.3f" if signed else "z.3f") for x in (value, low, high))
    return a if np.isnan(low) else f"{a} [{b},\u00a0{c}]"


def intervals(
    frame: pd.DataFrame, value: str, low: str, high: str, signed: bool = False
) -> list[str]:
    return [interval(a, b, c, signed) for a, b, c in frame[[value, low, high]].to_numpy(float)]


def differences(frame: pd.DataFrame) -> list[str]:
    return intervals(frame, "difference", "difference_low", "difference_high", signed=True)


def accuracies(frame: pd.DataFrame, by: list[str], base: str = "IRDNet") -> pd.DataFrame:
    """From ``scores`` or ``against``: published beside measured, with the sample's size."""
    table = frame[by].copy()
    if "model" in by and "variant" in by:
        table["model"] = [row_name(*pair) for pair in table[["model", "variant"]].to_numpy()]
        del table["variant"]
    if frame.published.notna().any():
        table["published"] = frame.published
    measured = pd.Series(intervals(frame, "accuracy", "low", "high"), frame.index)
    table["accuracy"] = measured.where(frame.folds > 0, "not run yet")
    table[["macro-F1", "folds", "n"]] = frame[["macro_f1", "folds", "n"]]
    if "paired" in frame and frame.paired.any():
        table[f"minus {base}"] = differences(frame)
        if ((frame.paired > 0) & (frame.paired != frame.n)).any():
            table["paired n"] = frame.paired
    return table.replace({"folds": 0, "n": 0, "paired n": 0}, "–")


def class_f1(frame: pd.DataFrame) -> pd.DataFrame:
    """F1 by class, with the published figure in brackets."""
    rows = []
    for row in frame[frame.folds > 0].to_dict("records"):
        printed = published.row(Experiment(*(row[k] for k in ("dataset", "split", *_NAMED[1:]))))
        labels = {key.removeprefix("f1_"): row[key] for key in row if key.startswith("f1_")}
        cells = {
            f"F1 {label}": number(f1) + (f" ({printed[label]:.3f})" if label in printed else "")
            for label, f1 in labels.items()
        }
        rows.append({key: row[key] for key in ("dataset", "model", "folds", "n")} | cells)
    return pd.DataFrame(rows)


def sizes(frame: pd.DataFrame) -> pd.Series:
    """Each row's folds and n, to follow a figure."""
    texts = [
        f"({counted(folds, 'fold')}, n = {n:,})".replace(" ", "\u00a0")
        for folds, n in frame[["folds", "n"]].to_numpy().tolist()
    ]
    return " " + pd.Series(texts, frame.index)


def by_split(frame: pd.DataFrame, rows: list[str], figures: list[str]) -> pd.DataFrame:
    """A column per split, of the figures that belong to the frame's rows."""
    table = frame.assign(cell=(figures + sizes(frame)).where(frame.folds > 0, "not run yet"))
    return table.pivot_table("cell", rows, "split", "first", sort=False).fillna("–").reset_index()


def by_macro_f1(frame: pd.DataFrame) -> pd.DataFrame:
    return accuracies(frame, ["dataset", "model", "variant"]).assign(
        **{"macro-F1": intervals(frame, "macro_f1", "macro_f1_low", "macro_f1_high")}
    )


def facts(values: Mapping[str, object]) -> pd.DataFrame:
    rows = [(name, str(value)) for name, value in values.items() if not isinstance(value, dict)]
    return pd.DataFrame(rows, columns=["name", "value"])


def verdicts(claims: pd.DataFrame) -> pd.DataFrame:
    """Three columns, so that it can be read on a phone."""
    measured = intervals(claims, "measured", "low", "high")
    evidence = [
        f"Published {row.published:.3f}. " * (not np.isnan(row.published))
        + f"Measured {ours}, n\u00a0=\u00a0{row.n:,}. " * (row.n > 0)
        + f"Smallest detectable: {row.detectable:.3f}. " * (row.verdict == INCONCLUSIVE)
        + row.note
        for row, ours in zip(claims.itertuples(), measured, strict=True)
    ]
    claim = claims.claim + " (" + claims.source + ")"
    return pd.DataFrame({"claim": claim, "verdict": claims.verdict, "evidence": evidence})


def wide(frame: pd.DataFrame, rows: list[str], heading: str = "{:g}") -> pd.DataFrame:
    """From ``curve`` or ``sweep``: a column per point."""
    if frame.empty:
        return frame
    table = frame.pivot_table("value", [*rows, "folds", "n"], "x", sort=False)
    return table.rename(columns=heading.format).reset_index()


def _cells(table: pd.DataFrame) -> list[list[str]]:
    body = [
        [shown(v) if c in _NAMED else number(v) for c, v in zip(table.columns, row, strict=True)]
        for row in table.astype(object).itertuples(index=False)
    ]
    return [[shown(str(c)).replace("dataset", "data") for c in table.columns], *body]


def markdown(table: pd.DataFrame) -> str:
    head, *body = ([escape(cell) for cell in row] for row in _cells(table))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def text(table: pd.DataFrame) -> str:
    rows = [[printable(cell) for cell in row] for row in _cells(table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
