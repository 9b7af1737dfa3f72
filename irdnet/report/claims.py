"""Every checkable claim of the paper, judged from records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from irdnet.features.pretrained import PAPER_ENCODER
from irdnet.report import effects, published, scores, verdicts
from irdnet.report.names import shown
from irdnet.statistics import Estimate
from irdnet.study import grid
from irdnet.study.grid import Experiment
from irdnet.study.manifest import BENCHMARKS
from irdnet.study.study import Study

TEXT = published.FIGURES["text"]
RIVALS = [model for model in grid.BASELINES if model != "cican-like"]  # ours is only a likeness
STAND_IN = "We use a stand-in for BERTweet."
CRAWL = "Our reply crawl is not the authors'."
REWRITES = "Our rewrites come from a small open model."
PARTS = {
    "no-bertweet": "BERTweet beats BERT",
    "no-bilstm": "The BiLSTM raises accuracy",
    "no-capsules": "The capsules raise accuracy",
    "no-ihclm": "The contrastive module raises accuracy",
    "no-ecl": "The event-level loss raises accuracy",
    "no-icl": "The intent-level loss raises accuracy",
}


class Measured(NamedTuple):
    estimate: Estimate = scores.NOTHING
    n: int = 0
    too_few_folds: bool = False  # to compare two models that were trained apart

    def verdict(self, size: float) -> str:
        if not self.n:
            return verdicts.NOT_RUN
        if self.too_few_folds:
            return verdicts.INCONCLUSIVE
        return verdicts.on_difference(self.estimate, size)


@dataclass(frozen=True)
class Judge:
    """The claims about one data set. A table of the paper spans both, and is adjusted as one."""

    results: scores.Results
    dataset: str
    stand_in: bool

    def claims(self) -> Iterator[dict[str, Any]]:
        d, full = self.dataset, Experiment(self.dataset)
        yield self.headline(full)
        rivals = [Experiment(d, model=model) for model in RIVALS]
        yield self.leads(
            "comparison", "IRDNet beats every baseline", "Table 1", full, rivals, CRAWL
        )
        for model in ("bigcn", "textgcn"):
            a, b = Experiment(d, model=model), Experiment(d, model="rvnn")
            yield self.leads("comparison", f"{shown(model)} beats RvNN", "§5.3", a, [b], CRAWL, 2)
        for variant, claim in PARTS.items():
            caveat = REWRITES * (variant in ("no-ihclm", "no-icl"))
            ablated = [Experiment(d, variant=variant)]
            row = self.leads("ablations", claim, "Table 2", full, ablated, caveat, len(PARTS))
            if variant == "no-icl":
                row = self.other_reading(row, ablated, len(PARTS))
            if variant == "no-bertweet" and self.stand_in:
                row |= {"verdict": verdicts.NOT_TESTABLE, "note": STAND_IN, "too_few_folds": False}
            yield row
        if d == "twitter16":  # only its replies are in time order
            early = {
                shown(e.model): (self.gap(full, e, len(rivals), ("replies", 4)), 0.0)
                for e in rivals
            }
            claim = "IRDNet beats every baseline after four replies"
            yield self.row("early", claim, "§5.5", early, CRAWL)
        scarce = [grid.at(d, "train_folds", 1, m) for m in grid.RATIO_MODELS if m != "tfidf"]
        least = TEXT["least_lead_at_ratio_0_1"]
        parts = {shown(e.model): (self.gap(scarce[0], e, 3), least) for e in scarce[1:]}
        yield self.row("early", "IRDNet leads when trained on a tenth", "§5.5", parts, CRAWL)
        yield self.can(full)
        for chapter, symbol, setting, best, values in (
            ("intents", "K", "intents", TEXT["best_intents"], grid.INTENTS),
            ("weight", "λ", "contrastive_weight", TEXT["best_weight"][d], grid.WEIGHTS),
        ):
            others = {f"{symbol} = {v}": grid.at(d, setting, v) for v in values if v != best}
            parts = {name: (self.gap(full, e, len(others)), 0.0) for name, e in others.items()}
            row = self.row(chapter, f"{symbol} = {best} is best", "App. B", parts, REWRITES)
            yield self.other_reading(row, list(others.values()), len(others))
        pull = Measured()
        if result := self.results.get(full):
            pull = Measured(*effects.drift(result, 0.001, "unverified", len(BENCHMARKS)))
        claim = "Perturbation moves predictions to unverified"
        yield self.row("perturbation", claim, "App. C", {"": (pull, 0.0)})

    def gap(self, a: Experiment, b: Experiment, comparisons: int, at: Any = None) -> Measured:
        comparisons *= 1 if at else len(BENCHMARKS)
        gap, n = scores.between(self.results, a, b, comparisons, at)
        few = n > 0 and min(len(self.results[e].records) for e in (a, b)) < verdicts.LEAST_FOLDS
        return Measured(gap, n, few)

    def leads(
        self,
        chapter: str,
        claim: str,
        source: str,
        winner: Experiment,
        others: list[Experiment],
        caveat: str,
        comparisons: int = 0,
    ) -> dict[str, Any]:
        parts = {
            shown(e.model): (
                self.gap(winner, e, comparisons or len(others)),
                published.accuracy(winner) - published.accuracy(e),
            )
            for e in others
        }
        return self.row(chapter, claim, source, parts, caveat)

    def other_reading(
        self, row: dict[str, Any], others: list[Experiment], comparisons: int
    ) -> dict[str, Any]:
        """Add what the verdict is under ``intent-head``, where those runs exist."""
        full, size = grid.with_head(Experiment(self.dataset)), np.nan_to_num(row["published"])
        gaps = [self.gap(full, grid.with_head(e), comparisons) for e in others]
        if not all(gap.n for gap in gaps):
            return row
        verdict = verdicts.on_all([gap.verdict(size) for gap in gaps])
        note = f"{row['note']} If the classifier reads the intents, it is {verdict}."
        return row | {"note": note.strip()}

    def can(self, full: Experiment) -> dict[str, Any]:
        gain = Measured()
        if result := self.results.get(full):
            frames = (scores.predictions(result, can=can) for can in (True, False))
            gain = Measured(*scores.difference(next(frames), next(frames), len(BENCHMARKS)))
        printed = published.can_gain(full)
        return self.row("can", "CAN raises accuracy", "Table 3", {"": (gain, printed)})

    def headline(self, full: Experiment) -> dict[str, Any]:
        printed, ours, verdict = published.accuracy(full), Measured(), verdicts.NOT_RUN
        if result := self.results.get(full):
            ours = Measured(scores.accuracy(scores.predictions(result)), len(result.tested))
            tested = round(TEXT["test_share"] * len(result.corpus.entries))
            verdict = verdicts.on_score(ours.estimate, printed, tested, self.stand_in)
        claim = f"IRDNet's accuracy is {printed:.3f}"
        return self._row("comparison", claim, "Table 1", printed, ours, verdict, [], CRAWL)

    def row(
        self,
        chapter: str,
        claim: str,
        source: str,
        parts: Mapping[str, tuple[Measured, float]],
        caveat: str = "",
    ) -> dict[str, Any]:
        """A claim that several differences are all positive. The weakest of them is shown."""
        judged = {name: ours.verdict(size) for name, (ours, size) in parts.items()}
        verdict = verdicts.on_all(list(judged.values()))
        run = {name: ours for name, (ours, _) in parts.items() if ours.n}
        if not run:
            size = min(size for _, size in parts.values()) or np.nan
            return self._row(chapter, claim, source, size, Measured(), verdict, [], "")
        weakest = min(run, key=lambda name: (judged[name] != verdict, run[name].estimate.value))
        notes = [f"Shown: against {weakest}."] * (len(parts) > 1)
        if len(run) < len(parts):
            notes.append(f"{len(run)} of {len(parts)} comparisons have been run.")
        size = parts[weakest][1] or np.nan
        return self._row(chapter, claim, source, size, run[weakest], verdict, notes, caveat)

    def _row(
        self,
        chapter: str,
        claim: str,
        source: str,
        printed: float,
        ours: Measured,
        verdict: str,
        notes: list[str],
        caveat: str,
    ) -> dict[str, Any]:
        estimate, n, too_few_folds = ours
        too_few_folds &= verdict == verdicts.INCONCLUSIVE
        notes = [*notes, f"A verdict needs {verdicts.LEAST_FOLDS} folds." * too_few_folds]
        if verdict in (verdicts.NOT_SUPPORTED, verdicts.NOT_TESTABLE):
            encoder = self.stand_in and source != "§5.3"  # those baselines read no encoder
            notes = [*notes, STAND_IN * encoder, caveat]
        return {
            "claim": f"{claim} on {shown(self.dataset)}",
            "source": source,
            "published": printed,
            "measured": estimate.value,
            "verdict": verdict,
            "low": estimate.low,
            "high": estimate.high,
            "n": n,
            "detectable": estimate.margin,
            "note": " ".join(filter(None, notes)),
            "chapter": chapter,
            "dataset": self.dataset,
            "too_few_folds": too_few_folds,
        }


def claims(results: scores.Results, study: Study) -> pd.DataFrame:
    """A row per claim and benchmark. The paper claims nothing about other data."""
    stand_in = study.encoder.partition("@")[0] != PAPER_ENCODER
    datasets = [name for name in BENCHMARKS if name in study.datasets and not study.demo]
    rows = [row for name in datasets for row in Judge(results, name, stand_in).claims()]
    return pd.DataFrame(rows)
