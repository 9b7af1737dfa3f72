"""RvNN (Ma et al. 2018): a GRU cell run along the reply tree, a level at a time."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from irdnet.detectors.forest import BagDetector, Bags, Forest, bag_layer

WIDTH = 100


def levels(forest: Forest) -> Iterator[Tensor]:
    """The roots, then their children, and so on."""
    parent, child = forest.edges
    level = forest.roots
    while len(level):
        yield level
        level = child[torch.isin(parent, level)]


class Net(nn.Module):
    def __init__(self, vocabulary: int, classes: int, top_down: bool) -> None:
        super().__init__()
        self.embed = bag_layer(vocabulary, WIDTH)
        self.cell = nn.GRUCell(WIDTH, WIDTH)
        self.classifier = nn.Linear(WIDTH, classes)
        self.top_down = top_down

    def forward(self, bags: Bags) -> Tensor:
        read = self._down if self.top_down else self._up
        return self.classifier(read(self.embed(bags.words, bags.offsets), bags.forest))

    def _down(self, x: Tensor, forest: Forest) -> Tensor:
        states = torch.zeros_like(x)
        for level in levels(forest):
            states = states.index_copy(0, level, self.cell(x[level], states[forest.parent[level]]))
        leaves = forest.edges[0].bincount(minlength=len(x)) == 0
        owner = forest.thread[leaves, None].expand(-1, WIDTH)
        pooled = x.new_zeros(len(forest.roots), WIDTH)
        return pooled.scatter_reduce(0, owner, states[leaves], "amax", include_self=False)

    def _up(self, x: Tensor, forest: Forest) -> Tensor:
        from_children = torch.zeros_like(x)
        for level in reversed(list(levels(forest))):
            states = self.cell(x[level], from_children[level])
            from_children = from_children.index_add(0, forest.parent[level], states)
        return states


class RvNN(BagDetector):
    def _build(self) -> Net:
        return Net(len(self.state["words"]), len(self.labels), self.settings["top_down"])
