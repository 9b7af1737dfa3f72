"""GACL (Sun et al. 2022): supervised graph contrast, with an adversarial step on weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GCNConv, global_mean_pool
from torch_geometric.utils import dropout_edge, to_undirected

from irdnet.data.thread import Thread
from irdnet.detectors.forest import Forest, parents
from irdnet.detectors.neural import NeuralDetector
from irdnet.detectors.vectors import ReadsEncoder

WIDTH, WEIGHT, TEMPERATURE = 64, 0.001, 0.3


def augment(forest: Forest, odds: Sequence[float], rate: float) -> tuple[Tensor, Tensor]:
    """Edges, and a mask of the nodes that keep their vector. Each tree draws one change:
    lose edges and vectors, gain random edges, or have edges re-attached."""
    device, edges = forest.thread.device, forest.edges
    chances = torch.tensor(odds, device=device)
    change = torch.multinomial(chances, len(forest.roots), replacement=True)[forest.thread]
    tree, hit = forest.thread[edges[1]], ~dropout_edge(edges, rate)[1]
    offsets = torch.rand(edges.shape, device=device) * forest.thread.bincount()[tree]
    random, kind = forest.roots[tree] + offsets.long(), change[edges[1]]
    moved = torch.stack([random[0], edges[1]])
    parts = edges[:, ~hit | (kind == 1)], random[:, hit & (kind == 1)], moved[:, hit & (kind == 2)]
    return torch.cat(parts, dim=1), (change != 0) | (torch.rand(len(change), device=device) >= rate)


def supervised_contrast(features: Tensor, labels: Tensor) -> Tensor:
    """Summed over anchors: similarity to other labels against similarity to the same label."""
    unit = functional.normalize(features)
    weight = (unit @ unit.T / TEMPERATURE).exp()
    same = labels[:, None] == labels
    if same.all():
        return features.new_zeros(())
    positive = same.clone().fill_diagonal_(False)
    return ((weight * ~same).sum(1).log() - (weight * positive).sum(1).log()).sum()


class Net(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = GCNConv(width, WIDTH), GCNConv(WIDTH, WIDTH)
        mlp = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.block = nn.ModuleDict({"mlp": mlp, "norm": nn.LayerNorm(WIDTH)})
        self.classifier = nn.Linear(2 * WIDTH, classes)

    def pool(self, x: Tensor, edges: Tensor, forest: Forest) -> Tensor:
        edges = to_undirected(edges, num_nodes=len(x))
        nodes = self.second(self.first(x, edges).relu(), edges).relu()
        return global_mean_pool(nodes, forest.thread)

    def features(self, g: Tensor) -> Tensor:
        return torch.cat([g, self.block["norm"](g + self.block["mlp"](g))], dim=1)

    def forward(self, batch: tuple[Tensor, Forest]) -> Tensor:
        x, forest = batch
        return self.classifier(self.features(self.pool(x, forest.edges, forest)))


class GACL(ReadsEncoder, NeuralDetector):
    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        self.measure(self.post_vectors(train))

    def _build(self) -> Net:
        return Net(len(self.arrays["mean"]), len(self.labels))

    def _examples(self, threads: Sequence[Thread]) -> list[Any]:
        vectors = map(self.standardized, self.post_vectors(threads))
        return list(zip(vectors, map(parents, threads), strict=True))

    def _collate(self, examples: list[Any]) -> tuple[Tensor, Forest]:
        vectors, trees = zip(*examples, strict=True)
        x = torch.from_numpy(np.concatenate(vectors)).to(self.device)
        return x, Forest.of(trees, self.device)

    def _backward(self, examples: list[Any], labels: Tensor) -> dict[str, Tensor]:
        net, (x, forest), labels = self.network, self._collate(examples), labels.repeat(2)
        edges, kept = augment(forest, self.settings["odds"], self.settings["rate"])
        g = torch.cat(
            [net.pool(x, forest.edges, forest), net.pool(x * kept[:, None], edges, forest)]
        )
        pooled = g.detach().requires_grad_()  # both passes share the convolutions' work

        def one_pass() -> dict[str, Tensor]:
            features = net.features(pooled)
            supervised = functional.cross_entropy(net.classifier(features), labels)
            contrast = supervised_contrast(features, labels)
            total = supervised + WEIGHT * contrast
            total.backward()
            return {"total": total, "cross_entropy": supervised, "contrast": contrast}

        terms = one_pass()
        originals = [(weight, weight.data) for weight in net.block.parameters()]
        for weight, original in originals:
            step = weight.grad / weight.grad.norm().clamp_min(1e-12)
            weight.data = original + self.settings["epsilon"] * step
        one_pass()
        for weight, original in originals:
            weight.data = original
        g.backward(pooled.grad)
        return terms
