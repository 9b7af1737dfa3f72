"""GRU-RNN (Ma et al. 2016), with one post per time step."""

from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from irdnet.detectors.forest import BagDetector, Bags, bag_layer

WIDTH = 100


class Net(nn.Module):
    def __init__(self, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.embed = bag_layer(vocabulary, WIDTH)
        self.gru = nn.GRU(WIDTH, WIDTH)
        self.classifier = nn.Linear(WIDTH, classes)

    def forward(self, bags: Bags) -> Tensor:
        lengths = bags.forest.thread.bincount()
        posts = self.embed(bags.words, bags.offsets).split(lengths.tolist())
        states, _ = self.gru(pad_sequence(list(posts)))  # T x B x WIDTH; padding comes last
        return self.classifier(states[lengths - 1, range(len(lengths))])


class GruRnn(BagDetector):
    def _build(self) -> Net:
        return Net(len(self.state["words"]), len(self.labels))
