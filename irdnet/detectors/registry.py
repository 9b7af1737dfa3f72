"""Every detector by name, with its settings. Nothing here imports torch."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from irdnet.detectors.base import Detector
from irdnet.errors import IrdnetError
from irdnet.features.pretrained import SENTENCE_ENCODERS
from irdnet.features.rewrites import Rewrites
from irdnet.model.config import Config

NER_MODEL = "dslim/bert-base-NER-uncased@301540b48433e31000058882c971ddd7bc726547"


@dataclass(frozen=True)
class Model:
    home: str  # module and class, under irdnet.detectors
    version: int  # the method version: raise it whenever behaviour changes
    settings: Mapping[str, Any] = field(default_factory=dict)
    encoder: bool = False  # whether it reads the pretrained encoder
    can: bool = False  # whether its predictions are adjusted by CAN
    # A setting added after runs were recorded, with the value at which the model behaves as
    # before. At that value it stays out of the key, and the old records remain valid.
    added: Mapping[str, Any] = field(default_factory=dict)
    # Its own for sources and for replies, in place of the book's, unless the user names another.
    own_encoders: tuple[str, ...] = ()

    def reply_encoder(self, encoder: str) -> str:
        return self.own_encoders[1] if encoder in self.own_encoders[:1] else encoder


def _loop(lr: float, batch: int, decay: float = 0.0, **more: Any) -> dict[str, Any]:
    stopping = {"max_epochs": 100, "patience": 10, "stop_on": "accuracy"}
    return {"learning_rate": lr, "batch_size": batch, "weight_decay": decay, **stopping, **more}


_EXTRACTOR = {"hidden": 256, "filters": 256, "max_epochs": 50}
_VIEWS = {"odds": (0.5, 0.3, 0.2), "rate": 0.1, "epsilon": 0.2}
MODELS = {
    "irdnet": Model(
        "irdnet.IRDNet",
        1,
        _loop(1e-3, 64, 1e-3, max_epochs=50, **asdict(Config())),
        encoder=True,
        can=True,
    ),
    "gru-rnn": Model("gru_rnn.GruRnn", 1, _loop(3e-3, 64)),
    "defend": Model("defend.Defend", 1, _loop(3e-3, 20, max_epochs=50)),
    "rvnn": Model("rvnn.RvNN", 1, _loop(3e-4, 64, top_down=True)),
    "bigcn": Model("bigcn.BiGCN", 1, _loop(1.5e-3, 128, 1e-4)),
    "textgcn": Model("textgcn.TextGCN", 1, _loop(0.06, 2**30, max_epochs=200)),
    "cican-like": Model(
        "cican_like.CicanLike", 1, _loop(1e-3, 64, ner=NER_MODEL, **_EXTRACTOR), encoder=True
    ),
    "gacl": Model("gacl.GACL", 1, _loop(1.5e-3, 120, 1e-4, **_VIEWS), encoder=True),
    "ragcl": Model("ragcl.RAGCL", 1, _loop(3e-4, 32)),
    "majority": Model("majority.Majority", 1),
    "tfidf": Model("tfidf.Tfidf", 1, {"c": 10.0}),
    "probe": Model("probe.Probe", 1, {"c": 1.0}, encoder=True),
    "timestamp": Model("timestamp.Timestamp", 1),
    "blend": Model(
        "blend.Blend",
        1,
        dict.fromkeys(("memory", "generalist", "meaning", "replies", "event_weights"), True)
        | {"names": False, "memory_penalty": 0.05, "generalist_penalty": 1.5},
        encoder=True,
        own_encoders=SENTENCE_ENCODERS,
    ),
}
_MAY_BE_ZERO = {"weight_decay", "dropout", "contrastive_weight", "epsilon", "rate", "odds"}


def lookup(name: str) -> Model:
    if name not in MODELS:
        raise IrdnetError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")
    return MODELS[name]


def resolve(name: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A model's defaults with some changed, each in its default's type."""
    settings = dict(lookup(name).settings)
    for key, value in changes.items():
        if key not in settings:
            known = get_close_matches(key, settings) or sorted(settings) or ["none"]
            raise IrdnetError(f"{name} has no setting {key!r}. It has: {', '.join(known)}.")
        try:
            settings[key] = _checked(key, value, settings[key])
        except ValueError as error:
            raise IrdnetError(f"{name}: {key} must be {error}, not {value!r}.") from None
    return settings


def _checked(key: str, value: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        if not isinstance(value, list | tuple) or not value:
            raise ValueError(f"a list such as {list(default)}")
        return tuple(_checked(key, item, default[0]) for item in value)
    if type(default) is float and type(value) is int:
        value = float(value)
    if type(value) is not type(default):
        raise ValueError(f"of type {type(default).__name__}")
    if type(value) in (int, float):
        limit = 1 if key in ("dropout", "rate") else math.inf
        if not (0 < value < limit or (value == 0 and key in _MAY_BE_ZERO)):
            raise ValueError("positive" if limit > 1 else "at least 0 and under 1")
    if key == "stop_on" and value not in ("accuracy", "loss"):
        raise ValueError("accuracy or loss")
    return value


def create(
    name: str,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    encoder: str | None = None,
    rewrites: Rewrites | None = None,
) -> Detector:
    """An unfitted detector. Models that read an encoder or rewrites must be given them."""
    model = lookup(name)
    if model.encoder and not encoder:
        raise IrdnetError(f"{name} needs an encoder.")
    module, _, kind = model.home.partition(".")
    return getattr(import_module(f"irdnet.detectors.{module}"), kind)(
        name, resolve(name, settings or {}), seed, encoder if model.encoder else None, rewrites
    )
