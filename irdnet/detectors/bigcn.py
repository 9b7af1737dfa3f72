"""BiGCN (Bian et al. 2020): graph convolutions down and up the reply tree."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import SimpleConv, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import dropout_edge

from irdnet.detectors.forest import BagDetector, Bags, bag_layer
from irdnet.model.dropout import drop_out


class Branch(nn.Module):
    """Two convolutions, each followed by the root's features. Bags never become dense."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.first = bag_layer(vocabulary, width)
        self.second = nn.Linear(width, width, bias=False)
        self.second_root = bag_layer(vocabulary, width)  # the second layer's rows for the root bag
        self.biases = nn.Parameter(torch.zeros(2, width))
        self.propagate = SimpleConv()

    def forward(self, bags: Bags, edges: Tensor, kept: Tensor | None) -> Tensor:
        forest = bags.forest
        graph = gcn_norm(edges, num_nodes=len(forest.thread), dtype=self.biases.dtype)
        first = self.propagate(self.first(bags.words, bags.offsets), *graph) + self.biases[0]

        owner = forest.thread[bags.post]
        in_root = bags.post == forest.roots[owner]
        words = bags.words[in_root]
        offsets = torch.searchsorted(owner[in_root], forest.thread[forest.roots])
        weights = drop_out(first.new_ones(len(words)), 0.5, self.training)
        root = self.second_root(words, offsets, per_sample_weights=weights)  # once per thread
        x = self.second(drop_out(first.relu(), 0.5, self.training))
        second = (self.propagate(x + root[forest.thread], *graph) + self.biases[1]).relu()

        nodes = slice(None) if kept is None else kept
        pooled = global_mean_pool(second[nodes], forest.thread[nodes])
        return torch.cat([pooled, first[forest.roots]], dim=1)


class Encoder(nn.Module):
    def __init__(self, vocabulary: int, width: int, edge_dropout: float) -> None:
        super().__init__()
        self.down, self.up = Branch(vocabulary, width), Branch(vocabulary, width)
        self.edge_dropout = edge_dropout

    def forward(
        self, bags: Bags, edges: Tensor | None = None, kept: Tensor | None = None
    ) -> Tensor:
        """B x 4 widths. ``edges`` and the mask ``kept`` of nodes may select part of the forest."""
        edges = bags.forest.edges if edges is None else edges
        down, up = (
            dropout_edge(direction, self.edge_dropout, training=self.training)[0]
            for direction in (edges, edges.flip(0))
        )
        return torch.cat([self.down(bags, down, kept), self.up(bags, up, kept)], dim=1)


class BiGCN(BagDetector):
    def _build(self) -> nn.Module:
        encoder = Encoder(len(self.state["words"]), 64, edge_dropout=0.2)
        return nn.Sequential(encoder, nn.Linear(4 * 64, len(self.labels)))

    def _optimizer(self) -> torch.optim.Optimizer:
        (encoder, classifier), rates = self.network, self._rates()
        groups = [
            {"params": [*encoder.down.parameters(), *classifier.parameters()]},
            {"params": encoder.up.parameters(), "lr": rates["lr"] / 5},
        ]
        return torch.optim.Adam(groups, **rates, fused=True)
