"""IRDNet from the frozen encoder's output to the class scores."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from irdnet.model.capsules import CapsuleLayer
from irdnet.model.config import Config
from irdnet.model.dropout import drop_out
from irdnet.model.intents import IntentEncoder
from irdnet.model.layout import Layout, masked_mean
from irdnet.model.recurrent import Bidirectional


class Output(NamedTuple):
    logits: Tensor  # B x classes
    semantics: Tensor  # B x (capsules * their width): what Eq. 7 compares
    intents: Tensor | None  # B x K x d: what Eq. 13 compares


class SemanticExtractor(nn.Module):
    """Section 4.1: standardise, drop out, BiLSTM, capsules."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        states = 2 * config.hidden
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.dropout = config.dropout
        self.sequential = (
            Bidirectional(nn.LSTM, width, config.hidden)
            if config.use_bilstm
            else nn.Linear(width, states)
        )
        self.capsules = CapsuleLayer(states, config) if config.use_capsules else None
        self.width = config.capsules * config.capsule_width if self.capsules else states

    def standardize(self, mean: np.ndarray, spread: np.ndarray) -> None:
        self.mean, self.spread = torch.tensor(mean), torch.tensor(spread)

    def forward(self, e: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """A vector per sequence, and the states H with the sequences end to end."""
        x = (e - self.mean).div_(self.spread)
        if torch.is_autocast_enabled(e.device.type):  # now, rather than once for each product
            x = x.to(torch.get_autocast_dtype(e.device.type))
        x = drop_out(x, self.dropout, self.training)
        recurrent = isinstance(self.sequential, Bidirectional)
        states = layout.unpack(self.sequential(x, layout) if recurrent else self.sequential(x))
        if self.capsules is None:
            return layout.join([masked_mean(*b) for b in layout.rectangles(states)]), states
        return self.capsules(states, layout).flatten(1), states


class Network(nn.Module):
    """Two tasks on one trunk: the classifier reads the capsules, the intent encoder reads H."""

    def __init__(self, width: int, classes: int, config: Config) -> None:
        super().__init__()
        self.config = config
        self.extractor = SemanticExtractor(width, config)
        extra = config.intents * config.intent_width if config.intent_head else 0
        self.classifier = nn.Linear(self.extractor.width + extra, classes)
        self.intent_encoder = IntentEncoder(2 * config.hidden, config)

    def forward(self, e: Tensor, layout: Layout, with_intents: bool = False) -> Output:
        semantics, states = self.extractor(e, layout)
        features, intents = semantics, None
        if with_intents or self.config.intent_head:
            blocks = layout.rectangles(states)
            intents = layout.join([self.intent_encoder(*block) for block in blocks]).float()
            if self.config.intent_head:
                features = torch.cat([semantics, intents.flatten(1)], 1)
        return Output(self.classifier(features).float(), semantics.float(), intents)
