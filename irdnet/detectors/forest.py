"""Reply trees in batches, with a sparse bag of words or a vector at each post."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from irdnet.data.thread import Thread
from irdnet.detectors.neural import NeuralDetector
from irdnet.features.words import commonest, words


@dataclass(frozen=True)
class Forest:
    """Several trees as one graph. A root is its own parent."""

    parent: Tensor  # N
    thread: Tensor  # N: which tree each node is in
    roots: Tensor  # B

    @classmethod
    def of(cls, parents: Sequence[np.ndarray], device: torch.device) -> Forest:
        sizes = np.array([len(tree) for tree in parents])
        roots, thread = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        arrays = np.concatenate(parents) + roots[thread], thread, roots
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    @property
    def edges(self) -> Tensor:
        """2 x (N - B): from parent to child."""
        nodes = torch.arange(len(self.parent), device=self.parent.device)
        return torch.stack([self.parent, nodes])[:, self.parent != nodes]


@dataclass(frozen=True)
class Bags:
    """A forest's words, in the form that ``nn.EmbeddingBag`` takes."""

    forest: Forest
    words: Tensor
    offsets: Tensor  # N: where each post's words begin
    post: Tensor  # which post each word is in


def parents(thread: Thread) -> np.ndarray:
    return np.array([0, *(reply.parent for reply in thread.replies)])


class BagDetector(NeuralDetector):
    """Posts as counts over the 5,000 commonest words of the training threads."""

    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        self.state["words"] = commonest(post.text for thread in train for post in thread.posts)

    def _examples(self, threads: Sequence[Thread]) -> list[Any]:
        index = {word: i for i, word in enumerate(self.state["words"])}
        examples = []
        for thread in threads:
            posts = [[index[w] for w in words(p.text) if w in index] for p in thread.posts]
            ids = np.array([i for post in posts for i in post], dtype=np.int64)
            examples.append((parents(thread), ids, np.array([len(post) for post in posts])))
        return examples

    def _collate(self, examples: list[Any]) -> Bags:
        trees, *columns = zip(*examples, strict=True)
        ids, sizes = (torch.from_numpy(np.concatenate(part)).to(self.device) for part in columns)
        forest = Forest.of(trees, self.device)
        return Bags(forest, ids, sizes.cumsum(0) - sizes, torch.repeat_interleave(sizes))


def bag_layer(vocabulary: int, width: int) -> torch.nn.EmbeddingBag:
    """A linear map of word counts, initialised as a dense layer would be."""
    layer = torch.nn.EmbeddingBag(max(vocabulary, 1), width, mode="sum")
    torch.nn.init.xavier_uniform_(layer.weight)
    return layer
