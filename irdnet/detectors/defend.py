"""dEFEND (Shu et al. 2019): co-attention between the source's sentences and the comments.

Word vectors start at random here; the original starts from GloVe.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from irdnet.data.thread import Thread
from irdnet.detectors.neural import NeuralDetector
from irdnet.features.words import commonest, words
from irdnet.model.layout import Layout
from irdnet.model.recurrent import Bidirectional

WIDTH, K, MAX_WORDS = 100, 80, 128
type Sentences = list[list[int]]


def attend(values: Tensor, scores: Tensor, mask: Tensor) -> Tensor:
    """The softmax-weighted sum over real positions; zero where there is none."""
    weights = scores.squeeze(-1).masked_fill(~mask, -1e9).softmax(1) * mask
    return (weights[:, None] @ values).squeeze(1)


class WordEncoder(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary + 1, WIDTH)  # 0 is an unknown word
        nn.init.normal_(self.embed.weight, std=0.1)
        self.gru = Bidirectional(nn.GRU, WIDTH, WIDTH)
        self.score = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))

    def forward(self, sentences: Sentences) -> Tensor:
        """A vector per sentence."""
        device = self.embed.weight.device
        if not sentences:
            return torch.zeros(0, 2 * WIDTH, device=device)
        layout = Layout.of([len(sentence) for sentence in sentences], device, slack=0.4)
        ids = torch.tensor(list(chain(*sentences)))[layout.rows].to(device)
        blocks = layout.rectangles(layout.unpack(self.gru(self.embed(ids), layout)))
        return layout.join([attend(states, self.score(states), mask) for states, mask in blocks])


def rectangle(rows: Tensor, counts: list[int]) -> tuple[Tensor, Tensor]:
    padded = pad_sequence(list(rows.split(counts)), batch_first=True)
    return padded, (torch.arange(padded.shape[1]) < torch.tensor(counts)[:, None]).to(rows.device)


class Net(nn.Module):
    def __init__(self, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.source_words, self.comment_words = WordEncoder(vocabulary), WordEncoder(vocabulary)
        self.sentences = Bidirectional(nn.GRU, 2 * WIDTH, WIDTH)
        self.w_l = nn.Linear(2 * WIDTH, 2 * WIDTH, bias=False)
        self.w_s, self.w_c = (nn.Linear(2 * WIDTH, K, bias=False) for _ in range(2))
        self.score_s, self.score_c = (nn.Linear(K, 1, bias=False) for _ in range(2))
        self.classifier = nn.Linear(4 * WIDTH, classes)

    def forward(self, threads: list[tuple[Sentences, Sentences]]) -> Tensor:
        sources, comments = zip(*threads, strict=True)
        counts = [len(sentences) for sentences in sources]
        rows = self.source_words(list(chain(*sources)))
        layout = Layout.of(counts, rows.device)
        s = rectangle(layout.unpack(self.sentences(rows[layout.rows], layout)), counts)
        c = rectangle(self.comment_words(list(chain(*comments))), [len(c) for c in comments])
        return self.classifier(self.co_attention(*s, *c))

    def co_attention(self, s: Tensor, s_mask: Tensor, c: Tensor, c_mask: Tensor) -> Tensor:
        """Padding rows are zero, and no map here has a bias, so they add nothing."""
        f = (c @ self.w_l(s).mT).tanh()  # B x comments x sentences
        ws, wc = self.w_s(s), self.w_c(c)
        h_s, h_c = (ws + f.mT @ wc).tanh(), (wc + f @ ws).tanh()
        sides = attend(s, self.score_s(h_s), s_mask), attend(c, self.score_c(h_c), c_mask)
        return torch.cat(sides, dim=1)


class Defend(NeuralDetector):
    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        self.state["words"] = commonest(post.text for thread in train for post in thread.posts)

    def _build(self) -> Net:
        return Net(len(self.state["words"]), len(self.labels))

    def _examples(self, threads: Sequence[Thread]) -> list[Any]:
        index = {word: i for i, word in enumerate(self.state["words"], 1)}

        def ids(texts: list[str]) -> Sentences:
            return [[index.get(w, 0) for w in words(text)[:MAX_WORDS]] or [0] for text in texts]

        return [
            (ids(re.split(r"(?<=[.!?]) ", t.source.text)[:32]), ids([p.text for p in t.replies]))
            for t in threads
        ]

    def _collate(self, examples: list[Any]) -> list[Any]:
        return examples

    def _optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(self.network.parameters(), **self._rates(), alpha=0.9)
