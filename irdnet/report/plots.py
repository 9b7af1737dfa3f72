"""The book's figures, in one style. Each function gives None when there is nothing to draw."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from irdnet.detectors.registry import MODELS
from irdnet.report.names import row_name, shown

# Okabe and Ito's colours, which stay apart under colour blindness. Markers differ as well.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
DASHES = ("-", "--", ":")
MARKERS = "osD^vPX<>ph*dH"
WIDTH = 7.2
matplotlib.rcParams.update(
    {
        "font.size": 10,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "legend.frameon": False,
        "text.parse_math": False,  # labels are the user's text
        "svg.hashsalt": "irdnet",  # so that a rebuilt figure is the same file
    }
)


def _panels(titles: list[str], height: float, **shared: Any) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    axes = list(figure.subplots(1, len(titles), squeeze=False, **shared)[0])
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(shown(title))
    return figure, axes


def _legend(figure: Figure) -> Figure:
    handles: dict[str, Any] = {}
    for panel in figure.axes:
        handles |= {label: h for h, label in zip(*panel.get_legend_handles_labels(), strict=True)}
    if len(handles) > 1:
        columns = min(len(handles), 4)
        below: Any = "outside lower center"  # missing from matplotlib's type hints
        figure.legend(handles.values(), handles.keys(), loc=below, ncols=columns)
    return figure


def forest(scores: pd.DataFrame, xlabel: str = "Accuracy, with 95% interval") -> Figure | None:
    """From ``scores``: a row per model or variant, and a mark per split and for the paper."""
    names = [row_name(*row) for row in scores[["model", "variant"]].to_numpy()]
    scores = scores.assign(name=names)
    run = scores[scores.folds > 0]
    rows = list(scores.name[scores.name.isin(run.name)].unique())
    if not rows:
        return None
    splits, datasets = list(run.split.unique()), list(scores.dataset.unique())
    height = 1.4 + len(rows) * (0.16 + 0.08 * len(splits))
    figure, axes = _panels(datasets, height, sharex=True, sharey=True)
    for panel, dataset in zip(axes, datasets, strict=True):
        for i, split in enumerate(splits):
            part = run[(run.dataset == dataset) & (run.split == split)]
            y = part.name.map(rows.index).to_numpy(float) + 0.26 * (i - (len(splits) - 1) / 2)
            panel.hlines(y, part.low, part.high, color=COLOURS[i])
            label = f"ours, {split} split"
            panel.plot(part.accuracy, y, MARKERS[i], color=COLOURS[i], markersize=5, label=label)
        printed = scores[(scores.dataset == dataset) & scores.name.isin(rows)].dropna(
            subset="published"
        )
        if len(printed):
            y = printed.name.map(rows.index) - 0.13 * (len(splits) - 1)
            panel.plot(printed.published, y, "kx", label="published")
        panel.set_yticks(range(len(rows)), rows)
        panel.set(xlabel=xlabel, ylim=(len(rows) - 0.4, -0.6))
    return _legend(figure)


def gaps(frame: pd.DataFrame, by: str, xlabel: str) -> Figure | None:
    """Paired differences beside the published ones, in a row per value of ``by``."""
    if frame.empty or (run := frame.dropna(subset="difference")).empty:
        return None
    rows, datasets = list(run[by].unique()), list(run.dataset.unique())
    figure, axes = _panels(datasets, 1.5 + 0.26 * len(rows), sharex=True, sharey=True)
    for panel, dataset in zip(axes, datasets, strict=True):
        part = run[run.dataset == dataset]
        y = part[by].map(rows.index)
        panel.axvline(0, color="#999999", linewidth=1)
        panel.hlines(y, part.difference_low, part.difference_high, color=COLOURS[0])
        panel.plot(part.difference, y, "o", color=COLOURS[0], markersize=5, label="ours")
        if part.published_difference.notna().any():
            panel.plot(part.published_difference, y, "kx", label="published")
        panel.set_yticks(range(len(rows)), map(shown, rows))
        panel.set(xlabel=xlabel, ylim=(len(rows) - 0.4, -0.6))
        panel.locator_params("x", nbins=5)
    return _legend(figure)


def lines(
    frame: pd.DataFrame,
    by: str,
    xlabel: str,
    ylabel: str = "Accuracy",
    y: str = "value",
    stepped: bool = True,
) -> Figure | None:
    """A line per value of ``by`` along ``x``. ``stepped`` spaces the points evenly."""
    if frame.empty or y not in frame or frame.groupby("dataset").x.nunique().max() < 2:
        return None
    frame = frame.dropna(subset=y)
    datasets, series = list(frame.dataset.unique()), list(frame[by].unique())
    points = sorted(frame.x.unique())
    styles = [shown(str(name)) for name in (*(MODELS if by == "model" else ()), *series)]
    figure, axes = _panels(datasets, 3.1 + 0.07 * len(series), sharey=True)
    for panel, dataset in zip(axes, datasets, strict=True):
        for name, part in frame[frame.dataset == dataset].sort_values("x").groupby(by, sort=False):
            i = styles.index(shown(str(name)))
            x = part.x.map(points.index) if stepped else part.x
            style = {"color": COLOURS[i % 7], "linestyle": DASHES[i // 7 % 3], "markersize": 4}
            marks = {"marker": MARKERS[i % len(MARKERS)], "markevery": 1 if stepped else 0.15}
            panel.plot(x, part[y], label=shown(str(name)), **style, **marks)
            if len(series) <= 2 and "low" in part:
                panel.vlines(x, part.low, part.high, color=COLOURS[i % 7], alpha=0.5)
        if stepped:
            panel.set_xticks(range(len(points)), [f"{point:g}" for point in points])
        else:
            panel.locator_params("x", integer=True)
        panel.set_xlabel(xlabel)
    axes[0].set_ylabel(ylabel)
    return _legend(figure)


def against_time(speed: pd.DataFrame) -> Figure | None:
    """A mark per model, in a row of panels per split."""
    if speed.empty:
        return None
    splits, datasets = list(speed.split.unique()), list(speed.dataset.unique())
    figure = Figure(figsize=(WIDTH, 0.9 + 2.4 * len(splits)), layout="constrained")
    axes = figure.subplots(len(splits), len(datasets), squeeze=False, sharex=True, sharey="row")
    for row in speed.itertuples():
        panel = axes[splits.index(row.split), datasets.index(row.dataset)]
        i = list(MODELS).index(row.model)
        panel.vlines(row.seconds, row.low, row.high, color=COLOURS[i % 7], alpha=0.3)
        panel.plot(
            row.seconds, row.accuracy, MARKERS[i], color=COLOURS[i % 7], label=shown(row.model)
        )
        panel.set(title=f"{shown(row.dataset)}, {row.split} split", xscale="log")
        panel.xaxis.set_major_formatter("{x:g}")
    for panel in axes[-1]:
        panel.set_xlabel("Seconds per run")
    for panel in axes[:, 0]:
        panel.set_ylabel("Accuracy")
    return _legend(figure)


def reliability(frame: pd.DataFrame) -> Figure | None:
    figure = lines(frame, "split", "Confidence", stepped=False)
    for panel in figure.axes if figure else ():
        panel.axline((0, 0), (1, 1), color="#999999", linewidth=1, zorder=1)
        panel.set(xlim=(0, 1.02), ylim=(0, 1.02), xticks=np.linspace(0, 1, 6))
        for line in panel.lines:
            line.set_markevery(1)
    return figure


def matrices(counts: Mapping[str, pd.DataFrame], rows: str, columns: str) -> Figure | None:
    """Tables of counts, two abreast, shaded by each row's shares."""
    import seaborn

    if not counts:
        return None
    height = -(-len(counts) // 2)
    figure = Figure(figsize=(WIDTH, 3.1 * height), layout="constrained")
    for place, (title, table) in enumerate(counts.items(), 1):
        panel = figure.add_subplot(height, min(2, len(counts)), place)
        shares = table.div(np.maximum(table.sum(axis=1), 1), axis=0)
        look = {"cmap": "Blues", "vmin": 0, "vmax": 1, "cbar": False, "square": True}
        seaborn.heatmap(shares, annot=table, fmt="d", ax=panel, **look)
        panel.set(title=title, xlabel=columns, ylabel=rows)
        panel.grid(False)
        panel.set_xticklabels(table.columns, rotation=30, ha="right")
        panel.set_yticklabels(table.index, rotation=0)
    return figure


def dates(frame: pd.DataFrame) -> Figure | None:
    """A dot per thread, at its posting date, in a row per label."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    if frame.empty:
        return None
    datasets, labels = list(frame.dataset.unique()), sorted(frame.label.unique())
    figure, axes = _panels(datasets, 1.1 + 0.45 * len(labels), sharey=True)
    for panel, dataset in zip(axes, datasets, strict=True):
        part = frame[frame.dataset == dataset]
        y = part.label.map(labels.index) + np.random.RandomState(0).uniform(-0.3, 0.3, len(part))
        panel.scatter(part.date, y, s=7, alpha=0.4, color=COLOURS[0], linewidths=0)
        panel.set_yticks(range(len(labels)), labels)
        panel.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        panel.set_xlabel("Date of the source post")
    axes[0].set_ylabel("Label")
    return figure
