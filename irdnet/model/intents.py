"""Eq. 8 to 12: the intent encoder."""

import torch
from torch import Tensor, nn

from irdnet.model.config import Config
from irdnet.model.layout import masked_mean


class IntentEncoder(nn.Module):
    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        d = config.intent_width
        self.narrow = nn.Linear(width, d)
        self.w_key = nn.Linear(d, d, bias=False)
        self.w_query = nn.Linear(d, d, bias=False)
        self.w_e = nn.Linear(d, d, bias=False)
        self.intents = nn.Parameter(torch.randn(config.intents, d))  # the intent matrix c
        self.bias = nn.Parameter(torch.zeros(d))
        self.scale = d**-0.5

    def saliency(self, e: Tensor, mask: Tensor) -> Tensor:
        """Eq. 8 to 10: how much each position attends to each other one (B x T x T)."""
        key = e + self.w_key(e).relu()
        query = self.w_query(e)
        scores = key @ query.mT * self.scale
        return scores.masked_fill(~mask[:, None], -torch.inf).softmax(dim=-1)

    def intent_scores(self, e: Tensor) -> Tensor:
        """Eq. 11: each position's share in each intent (B x T x K)."""
        return (self.w_e(e) @ self.intents.T * self.scale).softmax(dim=-1)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Eq. 12, averaged over positions (B x K x d)."""
        e = self.narrow(states)
        attended = self.saliency(e, mask) @ e
        per_position = self.intent_scores(e)[..., None] * attended[:, :, None] + self.bias
        return masked_mean(per_position.relu(), mask)
