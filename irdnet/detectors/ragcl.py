"""RAGCL (Cui and Jia 2024): contrast between two views that spare a tree's central posts."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.utils import scatter

from irdnet.detectors.bigcn import Encoder
from irdnet.detectors.forest import BagDetector, Bags, Forest

WIDTH, RATE, WEIGHT, TEMPERATURE = 128, 0.2, 0.001, 0.5


def centrality(forest: Forest) -> Tensor:
    """The logarithm of a PageRank that flows up the tree; the root gets its tree's least."""
    parent, child = forest.edges
    c = torch.ones(len(forest.thread), dtype=torch.float64, device=parent.device)
    for _ in range(10):
        c = (0.15 * c).index_add(0, parent, 0.85 * c[child])
    c[forest.roots] = scatter(c, forest.thread, reduce="min")
    return c.log()


def drop_probability(s: Tensor, tree: Tensor) -> Tensor:
    """Higher for less central items, and ``RATE`` on average over a tree before the cap."""
    gap = scatter(s, tree, reduce="max")[tree] - s
    mean = scatter(gap, tree, reduce="mean")[tree]
    return torch.where(mean > 1e-9, RATE * gap / mean, RATE).clamp_max(0.7)


class Net(nn.Module):
    def __init__(self, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder(vocabulary, WIDTH, edge_dropout=0)
        self.classifier = nn.Linear(4 * WIDTH, classes)
        self.project = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, bags: Bags) -> Tensor:
        return self.classifier(self.encoder(bags))

    def contrast(self, bags: Bags) -> Tensor:
        forest, edges = bags.forest, bags.forest.edges
        s = centrality(forest)
        chance = drop_probability(s[edges].mean(0), forest.thread[edges[0]])
        fewer_edges = self.encoder(bags, edges[:, torch.rand_like(chance) >= chance])
        kept = torch.rand_like(s) >= drop_probability(s, forest.thread)
        kept[forest.roots] = True
        fewer_nodes = self.encoder(bags, edges[:, kept[edges].all(0)], kept)

        a, b = (functional.normalize(self.project(view)) for view in (fewer_edges, fewer_nodes))
        similarity = a @ b.T / TEMPERATURE
        negatives = similarity.clone().fill_diagonal_(-torch.inf)
        return (negatives.logsumexp(1) - similarity.diagonal()).mean()


class RAGCL(BagDetector):
    def _build(self) -> Net:
        return Net(len(self.state["words"]), len(self.labels))

    def _backward(self, examples: list[Any], labels: Tensor) -> dict[str, Tensor]:
        bags = self._collate(examples)
        supervised = functional.cross_entropy(self.network(bags), labels)
        contrast = self.network.contrast(bags) if len(labels) > 1 else supervised.new_zeros(())
        total = supervised + WEIGHT * contrast
        total.backward()
        return {"total": total, "cross_entropy": supervised, "contrast": contrast}
