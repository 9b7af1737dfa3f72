"""Sentences that state the study's findings. They are computed, so they follow the records."""

import pandas as pd

from irdnet.features.pretrained import PAPER_ENCODER
from irdnet.report import verdicts
from irdnet.report.claims import PARTS
from irdnet.report.names import row_name, shown
from irdnet.report.prose import counted, escape, joined, named, span
from irdnet.report.tables import interval
from irdnet.study.study import Study


def basis(study: Study) -> str:
    """What the numbers on a page rest on."""
    if study.demo:
        return (
            "**Demo profile.** The numbers here come from tiny models and a tiny random encoder"
            f"{', on a synthetic corpus' * (study.datasets == ['demo'])}. "
            "They say nothing about the paper."
        )
    name = study.encoder.rpartition("@")[0]
    role = "as in the paper" if name == PAPER_ENCODER else "a stand-in for the paper's BERTweet"
    return f"The frozen encoder is {escape(name)}, {role}."


def _default(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.query("variant == 'default' and folds > 0")


def _seen_and_unseen(scores: pd.DataFrame) -> str:
    """One model's accuracies under the random split and the split by event."""
    clauses = []
    for split, where in (("random", "under the random split"), ("event", "on unseen events")):
        rows = scores[scores.split == split].itertuples()
        if parts := [f"{row.accuracy:.3f} on {named(row.dataset)}" for row in rows]:
            clauses.append(f"{joined(parts)} {where}")
    return ", and ".join(clauses)


def headline(scores: pd.DataFrame) -> str:
    """IRDNet under the paper's split, beside the paper."""
    ours = _default(scores).query("model == 'irdnet' and split == 'random'")
    parts = [
        f"{row.accuracy:.3f} on {named(row.dataset)} (95% interval {row.low:.3f} to "
        f"{row.high:.3f}; {counted(row.folds, 'fold')}, {row.n:,} threads)"
        for row in ours.itertuples()
    ]
    if not parts:
        return ""
    printed = [f"{value:.3f}" for value in ours.published.dropna()]
    paper = f" The paper reports {joined(printed)}." * bool(printed)
    return f"IRDNet's accuracy is {joined(parts)}.{paper}"


def best_rival(scores: pd.DataFrame) -> str:
    rivals = _default(scores).query("model not in ('irdnet', 'blend', 'majority', 'timestamp')")
    rivals = rivals[rivals.split == "random"]
    rivals = rivals[rivals.folds == rivals.groupby("dataset").folds.transform("max")]
    parts = [
        f"{named(row.model)} on {named(row.dataset)} ({row.accuracy:.3f})"
        for row in rivals.loc[rivals.groupby("dataset").accuracy.idxmax()].itertuples()
    ]
    if not parts:
        return ""
    folds = counted(int(rivals.folds.min()), "fold")
    return f"Of the baselines and floors that read text, at {folds}, the best is {joined(parts)}."


def leakage(scores: pd.DataFrame) -> str:
    """What unseen events cost the text models, and what the date alone gives."""
    run = _default(scores)
    table = run.pivot_table("accuracy", ["dataset", "model", "folds"], "split").reset_index()
    sentences = []
    if {"random", "event"} <= set(table):
        both = table.query("model not in ('blend', 'majority', 'timestamp')").dropna(
            subset=["random", "event"]
        )
        if len(both):
            sentences.append(
                f"The text models run under both splits score {both.random.min():.2f} to "
                f"{both.random.max():.2f} under the paper's random split, and "
                f"{both.event.min():.2f} to {both.event.max():.2f} on events that they never saw."
            )
    if scored := _seen_and_unseen(run.query("model == 'timestamp'")):
        sentences.append(f"The posting time alone scores {scored}.")
    return " ".join(sentences)


def unseen_events(scores: pd.DataFrame) -> str:
    """From ``macro_f1s`` on shared folds: the text models beside the commonest label."""
    sentences = []
    for dataset, rows in scores.query("folds > 0").groupby("dataset", sort=False):
        readers = rows.query("model not in ('majority', 'timestamp')")
        floor = rows.query("model == 'majority'").macro_f1
        if len(readers) and len(floor):
            best = readers.loc[readers.macro_f1.idxmax()]
            folds = counted(int(best.folds), "fold")
            sentences.append(
                f"Over {folds} of {named(dataset)}, the text models' macro-F1 runs "
                f"from {readers.macro_f1.min():.2f} to {best.macro_f1:.2f} "
                f"({escape(row_name(best.model, best.variant))}). "
                f"Always giving the commonest training label scores {floor.iloc[0]:.2f}."
            )
    return " ".join(sentences)


def contrast(claims: pd.DataFrame) -> str:
    """What the paper's own contribution adds, from the verdict on its ablation."""
    if claims.empty:
        return ""
    rows = claims[claims.claim.str.startswith(PARTS["no-ihclm"]) & (claims.n > 0)]
    parts = [
        f"{interval(row.measured, row.low, row.high, signed=True)} on {named(row.dataset)}"
        for row in rows.itertuples()
    ]
    if not parts:
        return ""
    printed = joined([f"{value:+.3f}" for value in rows.published])
    return (
        "The contrastive module, the paper's main idea, changes accuracy by "
        f"{joined(parts)}. The paper reports {printed}."
    )


def blend(scores: pd.DataFrame) -> str:
    scored = _seen_and_unseen(_default(scores).query("model == 'blend'"))
    return f"Our own detector, Blend, scores {scored}." if scored else ""


def blend_speed(speed: pd.DataFrame) -> str:
    if speed.empty:
        return ""
    times = speed.query("split == 'random'").pivot_table("seconds", "dataset", "model")
    parts = [
        f"{row.blend:.1f} s against IRDNet's {row.irdnet:,.0f} s on {named(str(row.Index))}"
        for row in times.reindex(columns=["blend", "irdnet"]).dropna().itertuples()
    ]
    return f"One run of Blend takes {joined(parts)}." if parts else ""


def tally(claims: pd.DataFrame) -> str:
    if claims.empty:
        return "Verdicts are given only on Twitter15 and Twitter16, and never in the demo profile."
    counts = claims.verdict.value_counts()
    order = (
        verdicts.SUPPORTED,
        verdicts.NOT_SUPPORTED,
        verdicts.INCONCLUSIVE,
        verdicts.NOT_TESTABLE,
        verdicts.NOT_RUN,
    )
    parts = [f"{counts[v]} {'is' if counts[v] == 1 else 'are'} {v}" for v in order if v in counts]
    sentence = f"Of the paper's {len(claims)} claims here, counted per data set, {joined(parts)}."
    if early := claims.too_few_folds.sum():
        sentence += f" Of the inconclusive ones, {early} had too few folds for a verdict."
    return sentence


def upheld(claims: pd.DataFrame) -> str:
    """The supported claims by name, each with its data sets."""
    where: dict[str, list[str]] = {}
    for row in claims.itertuples():
        if row.verdict == verdicts.SUPPORTED:
            claim = row.claim.removesuffix(f" on {shown(row.dataset)}")
            where.setdefault(claim, []).append(named(row.dataset))
    parts = [f"“{claim}”, on {joined(datasets)}" for claim, datasets in where.items()]
    return f"Supported: {'; '.join(parts)}." if parts else ""


def resolution(claims: pd.DataFrame) -> str:
    """The smallest differences that the inconclusive comparisons could have shown."""
    if claims.empty or (open_ := claims[claims.verdict == verdicts.INCONCLUSIVE]).empty:
        return ""
    return (
        "Inconclusive is no refutation: with these threads, the smallest difference that such a "
        f"comparison could detect is {span(open_.detectable)}."
    )


def meaning(claims: pd.DataFrame) -> str:
    if claims.empty or verdicts.NOT_SUPPORTED not in set(claims.verdict):
        return ""
    return (
        "Not supported means that our interval excludes an effect of the published size or, where "
        "the paper gives none, any effect in its direction."
    )


def answer(scores: pd.DataFrame, claims: pd.DataFrame) -> str:
    """The front page's and the README's findings, as a list."""
    points = [headline(scores), best_rival(scores), contrast(claims), leakage(scores)]
    points += [tally(claims), upheld(claims), blend(scores)]
    return "\n".join(f"- {point}" for point in points if point)
