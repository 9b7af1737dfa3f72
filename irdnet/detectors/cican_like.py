"""CICAN-like: our reading of the abstract of CICAN (Yang et al. 2023), whose code is not public.

IRDNet's semantic extractor reads the text. A public tagger, in place of ChatGPT, finds the source's
entities. Graph attention runs over two meta-paths, post-entity-post and post-reply, and attention
led by the entities merges them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, global_mean_pool

from irdnet.data.thread import Thread
from irdnet.detectors.forest import Forest, parents
from irdnet.detectors.neural import NeuralDetector
from irdnet.detectors.vectors import ReadsEncoder
from irdnet.features.entities import entities
from irdnet.model.config import Config
from irdnet.model.dropout import drop_out
from irdnet.model.layout import pack
from irdnet.model.network import SemanticExtractor

WIDTH = 64


class Net(nn.Module):
    def __init__(self, width: int, classes: int, config: Config) -> None:
        super().__init__()
        self.extractor = SemanticExtractor(width, config)
        self.narrow = nn.Sequential(nn.Linear(width, WIDTH), nn.ELU())
        self.to_entities, self.to_posts, self.along_replies = (
            GATConv(WIDTH, WIDTH // 4, heads=4) for _ in range(3)
        )
        self.query = nn.Linear(WIDTH, WIDTH)
        self.classifier = nn.Linear(self.extractor.width + WIDTH, classes)

    def forward(self, batch: tuple[Any, ...]) -> Tensor:
        e, layout, nodes, *graph = batch
        with torch.autocast(e.device.type, enabled=False):  # sums over edges stay in float32
            merged = self.structure(nodes, *graph)
        return self.classifier(torch.cat([self.extractor(e, layout)[0].float(), merged], dim=1))

    def structure(self, nodes: Tensor, forest: Forest, mentions: Tensor, is_post: Tensor) -> Tensor:
        x = self.narrow(drop_out(nodes, self.extractor.dropout, self.training))  # posts, entities
        replies = torch.cat([forest.edges, forest.edges.flip(0)], dim=1)
        paths = (
            self.to_posts(self.to_entities(x, mentions).relu(), mentions.flip(0)),
            self.along_replies(x, replies),
        )
        owner, threads = forest.thread, len(forest.roots)
        pooled = torch.stack([global_mean_pool(p[is_post].relu(), owner[is_post]) for p in paths])
        query = self.query(global_mean_pool(x[~is_post], owner[~is_post], threads))
        weights = ((pooled * query).sum(-1, keepdim=True) / WIDTH**0.5).softmax(0)
        return (weights * pooled).sum(0)


class CicanLike(ReadsEncoder, NeuralDetector):
    mixed_precision = True

    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        self.measure(np.concatenate(pieces) for pieces in self.sequences(train))

    def _build(self) -> Net:
        config = Config(hidden=self.settings["hidden"], filters=self.settings["filters"])
        network = Net(len(self.arrays["mean"]), len(self.labels), config)
        network.extractor.standardize(self.arrays["mean"], self.arrays["spread"])
        return network

    def _examples(self, threads: Sequence[Thread]) -> list[Any]:
        found = entities((thread.source.text for thread in threads), self.settings["ner"])
        _, vectors = self.frozen.encode(means=(name for names in found.values() for name in names))
        examples = []
        for thread, sequence, posts in zip(
            threads, self.sequences(threads), self.post_vectors(threads), strict=True
        ):
            names = found[thread.source.text]
            nodes = self.standardized(np.vstack([posts, *(vectors[name] for name in names)]))
            own = range(len(posts), len(nodes))  # an entity is its own parent: it has no reply edge
            mentions = [
                (i, node)
                for i, post in enumerate(thread.posts)
                for node, name in zip(own, names, strict=True)
                if name in post.text
            ]
            tree = np.array([*parents(thread), *own])
            links = np.array(mentions, np.int64).reshape(-1, 2)
            examples.append((sequence, nodes, tree, links, np.arange(len(nodes)) < len(posts)))
        return examples

    def _collate(self, examples: list[Any]) -> tuple[Any, ...]:
        sequences, nodes, trees, links, is_post = zip(*examples, strict=True)
        forest = Forest.of(trees, self.device)
        mentions = [pairs + root for pairs, root in zip(links, forest.roots.tolist(), strict=True)]
        x, pairs, posts = (
            torch.from_numpy(np.concatenate(part)).to(self.device)
            for part in (nodes, mentions, is_post)
        )
        return *pack(sequences, self.device), x, forest, pairs.T, posts
