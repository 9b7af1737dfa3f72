"""GRU-RNN (Ma et al. 2016), with one post per time step."""

import torch
from torch import Tensor, nn

from irdnet.detectors.forest import BagDetector, Bags, bag_layer

WIDTH = 100


class Net(nn.Module):
    def __init__(self, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.embed = bag_layer(vocabulary, WIDTH)
        self.gru = nn.GRU(WIDTH, WIDTH)
        self.classifier = nn.Linear(WIDTH, classes)

    def forward(self, bags: Bags) -> Tensor:
        thread, posts = bags.forest.thread, self.embed(bags.words, bags.offsets)
        lengths = thread.bincount()
        step = torch.arange(len(thread), device=thread.device) - bags.forest.roots[thread]
        padded = posts.new_zeros(int(lengths.max()), len(lengths), WIDTH)
        states, _ = self.gru(padded.index_put((step, thread), posts))  # padding comes last
        return self.classifier(states[lengths - 1, range(len(lengths))])


class GruRnn(BagDetector):
    def _build(self) -> Net:
        return Net(len(self.state["words"]), len(self.labels))
