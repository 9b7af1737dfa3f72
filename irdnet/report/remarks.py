"""A computed sentence on what one of a chapter's tables shows."""

import pandas as pd

from irdnet.report.prose import counted, joined, named, span
from irdnet.report.tables import differences
from irdnet.report.verdicts import LEAST_FOLDS


def variants(table: pd.DataFrame) -> str:
    """From ``against``: which variants the data can tell from the one they are compared with."""
    if (paired := table[table.paired > 0]).empty:
        return ""
    clear = paired[(paired.difference_low > 0) | (paired.difference_high < 0)]
    parts = [
        f"{named(row.variant)} on {named(row.dataset)} ({gap})"
        for row, gap in zip(clear.itertuples(), differences(clear), strict=True)
    ]
    outcome = f"Only the interval of {joined(parts)} excludes" if parts else "No interval excludes"
    if len(parts) > 1:
        outcome = f"The intervals of {joined(parts)} exclude"
    luck = f" On fewer than {LEAST_FOLDS} folds, one lucky or unlucky run can be the cause."
    return (
        f"The paired differences in accuracy are {span(paired.difference, '+z.3f')}, each on "
        f"{span(paired.paired, ',')} threads. {outcome} zero."
        f"{luck * bool((clear.folds < LEAST_FOLDS).any())}"
    )


def collapse(use: pd.DataFrame) -> str:
    """From ``intent_use``: whether a thread's intent vectors differ, under each reading."""
    sentences = []
    for reading, rows in use.dropna().groupby("reading") if len(use) else ():
        cosines = rows["cosine between intents"]
        outcome = "the intents collapse: their" if cosines.min() > 0.99 else "the intents'"
        sentences.append(f"With {reading}, {outcome} mean cosine is {span(cosines)}.")
    return " ".join(sentences)


def contrastive_share(history: pd.DataFrame) -> str:
    """From ``history``: how much of Eq. 14 is not cross-entropy, as training starts and stops."""
    parts = []
    for dataset, rows in history.groupby("dataset") if len(history) else ():
        first, last = (1 - rows.cross_entropy / rows.total).iloc[[0, -1]]
        parts.append(f"from {first:.1%} to {last:.1%} on {named(str(dataset))}")
    if not parts:
        return ""
    return (
        "Between the first epoch and the last, the contrastive terms' share of the total loss, "
        f"after λ, goes {joined(parts)}."
    )


def can_changes(effect: pd.DataFrame) -> str:
    """From ``can_effects``: how much CAN does, to IRDNet and to the others."""
    sentences = []
    for _, rows in effect.groupby(effect.model != "irdnet") if len(effect) else ():
        whose = "IRDNet's" if rows.model.iloc[0] == "irdnet" else "the other models'"
        n, changed, better, worse = rows[["n", "changed", "for the better", "for the worse"]].sum()
        sentences.append(
            f"CAN changes {changed:,} of {whose} {counted(n, 'prediction')}: {better:,} for the "
            f"better and {worse:,} for the worse."
        )
    return " ".join(sentences)


def can_under_shift(shifted: pd.DataFrame) -> str:
    """From ``shifted_prior``."""
    if shifted.empty:
        return ""
    wrong, right = (
        span(shifted[f"CAN, {prior} prior"] - shifted["without CAN"], "+z.3f")
        for prior in ("training", "true")
    )
    return (
        f"With the training prior, CAN then moves accuracy by {wrong}. With the true prior, which "
        f"a user seldom knows, it moves it by {right}."
    )


def attack(changes: dict[str, pd.DataFrame], epsilon: float) -> str:
    """From each data set's ``label_changes``: how many predictions FGSM overturns."""
    parts = [
        f"{1 - counts.to_numpy().trace() / counts.to_numpy().sum():.1%} on {named(dataset)}"
        for dataset, counts in changes.items()
    ]
    if not parts:
        return ""
    return f"At ε = {epsilon}, the share of predictions that change is {joined(parts)}."


def protection(gaps: pd.DataFrame, epsilon: float) -> str:
    """From ``effects.protection``."""
    if gaps.empty:
        return ""
    parts = [
        f"{gap} on {named(row.dataset)} ({counted(row.n, 'thread')})"
        for row, gap in zip(gaps.itertuples(), differences(gaps), strict=True)
    ]
    return f"Under attack at ε = {epsilon}, ECL changes accuracy by {joined(parts)}."


def replies(curve: pd.DataFrame) -> str:
    """From ``curve``: what the replies add to the source post, for IRDNet."""
    parts = [
        f"from {rows.value.iloc[0]:.3f} to {rows.value.iloc[-1]:.3f} on {named(str(dataset))}"
        for dataset, rows in curve[curve.model == "irdnet"].sort_values("x").groupby("dataset")
    ]
    if not parts:
        return ""
    return (
        f"Between the source post alone and {curve.x.max()} replies, IRDNet's accuracy goes "
        f"{joined(parts)}."
    )
