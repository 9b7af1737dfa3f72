"""The experiments of the paper, and ours, by the chapter that shows them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from irdnet.detectors.registry import MODELS, resolve
from irdnet.errors import IrdnetError
from irdnet.features.pretrained import PLAIN_ENCODER

BASELINES = ("gru-rnn", "defend", "rvnn", "bigcn", "textgcn", "cican-like", "gacl", "ragcl")
FLOORS = ("majority", "tfidf", "probe", "timestamp")
ALL_MODELS = ("irdnet", *BASELINES, *FLOORS)
ABLATIONS = ("no-bertweet", "no-bilstm", "no-capsules", "no-ihclm", "no-ecl", "no-icl")
INTENTS = (1, 2, 4, 8, 20)
WEIGHTS = (0, 0.01, 0.05, 0.2, 1)
TRAIN_FOLDS = (1, 3, 5, 7)
SEEDS = ("default", "seed=1", "seed=2")
HEAD_ABLATIONS = ("intent-head", "intent-head+no-icl")
RATIO_MODELS = ("irdnet", "bigcn", "textgcn", "gacl", "tfidf")
PHEME_MODELS = (*FLOORS, "gru-rnn", "rvnn", "bigcn", "textgcn", "gacl", "ragcl", "blend")
BLEND_VARIANTS = {
    "no-memory": {"memory": False},
    "no-generalist": {"generalist": False},
    "no-meaning": {"meaning": False},
    "no-replies": {"replies": False},
    "no-event-weights": {"event_weights": False},
    "names": {"names": True},
}

VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no-bertweet": {"encoder": PLAIN_ENCODER},
    "no-bilstm": {"use_bilstm": False},
    "no-capsules": {"use_capsules": False},
    "no-ihclm": {"event_loss": False, "intent_loss": False, "use_rewrites": False},
    "no-ecl": {"event_loss": False},
    "no-icl": {"intent_loss": False},
    "intent-head": {"intent_head": True},
    "printed": {
        "learning_rate": 1e-5,
        "standardize": False,
        "dropout": 0,
        "positives_in_denominator": False,
        "max_epochs": 300,
        "stop_on": "loss",
    },
    **BLEND_VARIANTS,
}
# Where a model's own paper gives a setting per data set.
BY_DATASET: dict[tuple[str, str], dict[str, Any]] = {
    ("irdnet", "twitter15"): {"contrastive_weight": 0.01},
    ("gacl", "twitter16"): {"odds": (0.7, 0.2, 0.1), "rate": 0.4, "epsilon": 0.3},
}
# Four candidates per model, judged on the validation threads of one rotation.
SEARCH_DATASET = "twitter16"
SEARCH = {
    "irdnet": [f"learning_rate={lr}+temperature={t}" for lr in (3e-4, 1e-3) for t in (0.1, 0.5)],
    **{
        model: [f"learning_rate={rate}" for rate in rates]
        for models, rates in (
            (("gru-rnn", "defend", "rvnn", "cican-like", "ragcl"), (3e-4, 1e-3, 3e-3, 1e-2)),
            (("bigcn", "gacl"), (5e-4, 1.5e-3, 5e-3, 1.5e-2)),
            (("textgcn",), (2e-3, 6e-3, 0.02, 0.06)),
        )
        for model in models
    },
    "tfidf": [f"c={c}" for c in (0.1, 0.3, 1, 10)],
    "probe": [f"c={c}" for c in (0.001, 0.01, 0.1, 1)],
}


@dataclass(frozen=True)
class Experiment:
    """One row of a table. A variant joins, by +, names in ``VARIANTS`` or ``setting=value``."""

    dataset: str
    split: str = "random"
    model: str = "irdnet"
    variant: str = "default"

    def __str__(self) -> str:
        return f"{self.dataset}/{self.split}/{self.model}/{self.variant}"

    @property
    def changes(self) -> dict[str, Any]:
        """Settings that differ from the model's defaults, and any encoder, seed or train_folds."""
        changes = dict(BY_DATASET.get((self.model, self.dataset), {}))
        for part in self.variant.split("+"):
            if "=" not in part and part not in VARIANTS:
                raise IrdnetError(f"{part!r} is neither setting=value nor in {list(VARIANTS)}.")
            changes |= VARIANTS[part] if part in VARIANTS else parse_settings([part])
        return changes

    @property
    def single_fold(self) -> bool:
        """The search and the illustration of the printed settings use the first rotation only."""
        return self.variant in ("printed", *SEARCH.get(self.model, ()))


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """``name=value`` pairs, whose values are JSON or else plain words."""
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise IrdnetError(f"Expected name=value, not {assignment!r}.")
        try:
            settings[name] = json.loads({"True": "true", "False": "false"}.get(value, value))
        except ValueError:
            settings[name] = value
    return settings


def at(dataset: str, setting: str, value: float, model: str = "irdnet") -> Experiment:
    """A point of a sweep. At the usual value it is the headline experiment itself."""
    headline = Experiment(dataset, model=model)
    usual = ({"train_folds": 7} | resolve(model, headline.changes))[setting]
    return (
        headline if value == usual else Experiment(dataset, "random", model, f"{setting}={value}")
    )


def _models(dataset: str, split: str = "random") -> list[Experiment]:
    return [Experiment(dataset, split, model) for model in ALL_MODELS]


def _variants(dataset: str, *names: str) -> list[Experiment]:
    return [Experiment(dataset, variant=name) for name in ("default", *names)]


def _seeds(dataset: str, split: str, *models: str) -> list[Experiment]:
    return [Experiment(dataset, split, model, seed) for model in models for seed in SEEDS]


def with_head(experiment: Experiment) -> Experiment:
    """The same under the other reading of the paper, in which the classifier reads the intents."""
    return replace(experiment, variant=f"intent-head+{experiment.variant}".removesuffix("+default"))


def _intents(dataset: str) -> list[Experiment]:
    sweep = [at(dataset, "intents", k) for k in INTENTS]
    return [*sweep, *map(with_head, sweep)]


def _comparison(dataset: str) -> list[Experiment]:
    seeds = _seeds(dataset, "random", "irdnet")
    return [*_models(dataset), Experiment(dataset, variant="printed"), *seeds, *_search(dataset)]


def _leakage(dataset: str) -> list[Experiment]:
    splits = [e for split in ("random", "event", "time") for e in _models(dataset, split)]
    return splits + _seeds(dataset, "time", "irdnet", *BASELINES)


def _search(dataset: str) -> list[Experiment]:
    models = [model for model in MODELS if model in SEARCH and dataset == SEARCH_DATASET]
    return [Experiment(dataset, "random", m, variant) for m in models for variant in SEARCH[m]]


def _ratios(dataset: str) -> list[Experiment]:
    return [at(dataset, "train_folds", n, model) for model in RATIO_MODELS for n in TRAIN_FOLDS]


def pheme(dataset: str) -> list[Experiment]:
    return [
        *(Experiment(dataset, "leave-one-out", variant=name) for name in ("default", "no-ihclm")),
        *(Experiment(dataset, "leave-one-out", model) for model in PHEME_MODELS),
    ]


def _blend(dataset: str) -> list[Experiment]:
    return [
        experiment
        for split in ("random", "event")
        for experiment in (
            *_models(dataset, split),
            *(Experiment(dataset, split, "blend", name) for name in ("default", *BLEND_VARIANTS)),
        )
    ]


CHAPTERS: dict[str, Callable[[str], list[Experiment]]] = {
    "contrastive": _variants,
    "comparison": _comparison,
    "ablations": lambda d: _variants(d, *ABLATIONS, *HEAD_ABLATIONS),
    "early": lambda d: _models(d) + _ratios(d),
    "can": _models,
    "intents": _intents,
    "weight": lambda d: [at(d, "contrastive_weight", weight) for weight in WEIGHTS],
    "perturbation": lambda d: _variants(d, "no-ecl"),
    "leakage": _leakage,
    "pheme": pheme,
    "blend": _blend,
    "cost": lambda d: [*_models(d), Experiment(d, model="blend"), *_variants(d, "no-ihclm")],
}
