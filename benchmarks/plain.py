"""What a competent engineer writes first, from the library's own modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch_geometric.nn import GCNConv, global_mean_pool
from torch_geometric.utils import dropout_edge

from irdnet.detectors.forest import Forest
from irdnet.detectors.irdnet import IRDNet
from irdnet.model.layout import Layout
from irdnet.model.losses import joint_loss
from irdnet.model.network import Network
from irdnet.model.recurrent import Bidirectional


class PaddedLSTM(Bidirectional):
    """torch's fused LSTM on one rectangle. On a CPU that is faster than its packed form."""

    def __init__(self, packed: Bidirectional) -> None:
        nn.Module.__init__(self)
        self.directions = nn.ModuleList()
        for suffix in ("", "_reverse"):
            lstm = nn.LSTM(packed.rnn.input_size, packed.rnn.hidden_size, batch_first=True)
            weights = packed.rnn.state_dict()
            lstm.load_state_dict({name: weights[name + suffix] for name in lstm.state_dict()})
            self.directions.append(lstm)

    def forward(self, e: Tensor, layout: Layout) -> Tensor:
        (mask,) = layout.masks
        x = e.view(*mask.shape, -1)
        rows, steps = torch.arange(len(x))[:, None], torch.arange(x.shape[1], device=x.device)
        flipped = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)  # padding stays
        forward, backward = self.directions[0](x)[0], self.directions[1](x[rows, flipped])[0]
        return torch.cat([forward, backward[rows, flipped]], dim=2).flatten(0, 1)


class PlainIRDNet(IRDNet):
    """Cached features, float32, eager, and every batch padded to its longest thread."""

    def _build(self) -> Network:
        network: Any = super()._build()
        network.extractor.sequential = PaddedLSTM(network.extractor.sequential)
        return network

    def _collate(self, examples: list[Any]) -> tuple[Tensor, Layout]:
        sequences = [torch.from_numpy(np.concatenate(pieces)).float() for pieces in examples]
        x = pad_sequence(sequences, batch_first=True).to(self.device)
        mask = torch.arange(x.shape[1]) < torch.tensor(list(map(len, sequences)))[:, None]
        cells, order = (torch.arange(n, device=self.device) for n in (mask.numel(), len(x)))
        return x.flatten(0, 1), Layout(mask.sum(0), cells, cells, (mask.to(self.device),), order)

    def _backward(self, examples: list[Any], labels: Tensor) -> dict[str, Tensor]:
        by_view = [sequence for view in zip(*examples, strict=True) for sequence in view]
        terms = joint_loss(self.network, *self._collate(by_view), labels)
        terms["total"].backward()
        return terms


@torch.inference_mode()
def encode(tokenizer: Any, model: Any, texts: Sequence[str], size: int = 32) -> None:
    for start in range(0, len(texts), size):
        batch = texts[start : start + size]
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=128, return_tensors="pt"
        )
        model(**inputs.to(model.device)).last_hidden_state.cpu()


class DenseBiGCN(nn.Module):
    """BiGCN on dense bags, with the root's bag copied to every node, as its paper describes it."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.first = nn.ModuleList(GCNConv(vocabulary, 64) for _ in range(2))
        self.second = nn.ModuleList(GCNConv(vocabulary + 64, 64) for _ in range(2))
        self.classifier = nn.Linear(256, 4)

    def forward(self, x: Tensor, forest: Forest) -> Tensor:
        root, pooled = forest.roots[forest.thread], []
        for i, edges in enumerate((forest.edges, forest.edges.flip(0))):
            edges = dropout_edge(edges, 0.2)[0]
            first = self.first[i](x, edges)
            joined = functional.dropout(torch.cat([first, x[root]], 1).relu(), 0.5)
            second = self.second[i](joined, edges).relu()
            pooled.append(global_mean_pool(torch.cat([second, first[root]], 1), forest.thread))
        return self.classifier(torch.cat(pooled, 1))
