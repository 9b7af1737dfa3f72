"""TextGCN (Yao et al. 2019): two convolutions over one graph of documents and words.

Held-out text shapes the graph. A thread is labelled by attaching it to the trained word nodes,
whether or not it was in the graph.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from irdnet.data.thread import Thread
from irdnet.detectors.neural import NeuralDetector
from irdnet.features.words import commonest, words
from irdnet.model.dropout import drop_out

HIDDEN, WINDOW = 200, 20


def counts(documents: Sequence[np.ndarray], vocabulary: int) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
    entries = np.ones(len(rows), np.float32), (rows, np.concatenate(documents))
    return sparse.csr_array(entries, shape=(len(documents), vocabulary))


def positive_pmi(documents: Sequence[np.ndarray], vocabulary: int) -> sparse.csr_array:
    windows = [d[i : i + WINDOW] for d in documents for i in range(max(len(d) - WINDOW, 0) + 1)]
    present = counts(windows, vocabulary).sign()
    together = (present.T @ present).tocoo()
    alone = together.diagonal()
    pmi = np.log(together.data * len(windows) / (alone[together.row] * alone[together.col]))
    keep = (pmi > 0) & (together.row != together.col)
    entries = pmi[keep], (together.row[keep], together.col[keep])
    return sparse.csr_array(entries, shape=together.shape)


class Symmetric(torch.autograd.Function):
    """A product with a symmetric sparse matrix, whose backward pass needs no transpose."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix @ x

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix @ gradients[0]


class Net(nn.Module):
    word_logits: Tensor  # what each word passes on in the second layer

    def __init__(self, nodes: int, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(nodes, HIDDEN)))
        self.second = nn.Linear(HIDDEN, classes, bias=False)
        self.register_buffer("word_logits", torch.zeros(vocabulary, classes))

    def messages(self, graph: Tensor) -> Tensor:
        hidden = Symmetric.apply(graph, self.first).relu()
        return self.second(drop_out(hidden, 0.5, self.training))

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        links, self_loops = batch  # B x words, and B x 1
        hidden = (links @ self.first[: len(self.word_logits)]).relu()
        return links @ self.word_logits + self_loops * self.second(hidden)


class TextGCN(NeuralDetector):
    transductive = True
    graph: Tensor | None = None  # words, then training documents, then the others; while fitting

    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        threads = train + others
        self.state["words"] = commonest((p.text for t in threads for p in t.posts), None, 5)
        documents, size = self._examples(threads), len(self.state["words"])
        tf = counts(documents, size)
        self.arrays["idf"] = np.log(len(threads) / tf.sign().sum(0)).astype(np.float32)
        links = tf * self.arrays["idf"]
        graph = sparse.block_array([[positive_pmi(documents, size), links.T], [links, None]])
        graph = graph + sparse.eye_array(graph.shape[0])
        self.arrays["scale"] = scale = (graph.sum(1) ** -0.5).astype(np.float32)
        self.graph = self._tensor(graph * scale * scale[:, None])

    def _build(self) -> Net:
        return Net(len(self.arrays["scale"]), len(self.state["words"]), len(self.labels))

    def _examples(self, threads: Sequence[Thread]) -> list[Any]:
        index = {word: i for i, word in enumerate(self.state["words"])}
        return [
            np.array([index[w] for p in t.posts for w in words(p.text) if w in index], np.int64)
            for t in threads
        ]

    def _training_examples(self, threads: Sequence[Thread]) -> list[Any]:
        return [len(self.state["words"]) + i for i in range(len(threads))]

    def _collate(self, examples: list[Any]) -> tuple[Tensor, Tensor]:
        size = len(self.state["words"])
        links = counts(examples, size) * self.arrays["idf"]
        own = (links.sum(1)[:, None] + 1) ** -0.5
        normalised = self._tensor(links * own * self.arrays["scale"][:size])
        return normalised, torch.from_numpy(own**2).float().to(self.device)

    def _backward(self, examples: list[Any], labels: Tensor) -> dict[str, Tensor]:
        logits = Symmetric.apply(self.graph, self.network.messages(self.graph))
        loss = functional.cross_entropy(logits[examples], labels)
        loss.backward()
        return {"total": loss}

    @torch.no_grad()
    def _evaluate(self, examples: list[Any]) -> Tensor:
        if self.graph is not None:
            messages = self.network.eval().messages(self.graph)
            self.network.word_logits.copy_(messages[: len(self.state["words"])])
        return super()._evaluate(examples)

    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None:
        super()._fit(train, validation, unseen)
        self.graph = None

    def _tensor(self, matrix: Any) -> Tensor:
        m = sparse.csr_array(matrix, dtype=np.float32).sorted_indices()
        parts = m.indptr.astype(np.int32), m.indices.astype(np.int32), m.data
        with warnings.catch_warnings(action="ignore"):  # torch calls sparse CSR a beta feature
            rows, columns, values = map(torch.from_numpy, parts)
            return torch.sparse_csr_tensor(rows, columns, values, m.shape, device=self.device)
