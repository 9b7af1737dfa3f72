"""IRDNet (Yang, Zhang, Gao and Zhang 2024) behind the model contract."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from irdnet.data.thread import Post, Thread
from irdnet.detectors.neural import NeuralDetector, in_batches
from irdnet.detectors.vectors import ReadsEncoder
from irdnet.errors import IrdnetError
from irdnet.features.normalize import prepare
from irdnet.model.config import Config
from irdnet.model.layout import Layout, pack
from irdnet.model.losses import fgsm, joint_loss
from irdnet.model.network import Network


class IRDNet(ReadsEncoder, NeuralDetector):
    mixed_precision = True

    @property
    def config(self) -> Config:
        return Config(**{field.name: self.settings[field.name] for field in fields(Config)})

    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        self.measure(np.concatenate(pieces) for pieces in self.sequences(train))

    def _build(self) -> Network:
        network = Network(len(self.arrays["mean"]), len(self.labels), self.config)
        if self.config.standardize:
            network.extractor.standardize(self.arrays["mean"], self.arrays["spread"])
        return network

    def _examples(self, threads: Sequence[Thread]) -> list[Any]:
        return self.sequences(threads)

    def _training_examples(self, threads: Sequence[Thread]) -> list[Any]:
        """Per thread its views: the sequence, and the same with each rewrite as the source."""
        if not self.config.use_rewrites:
            return [[sequence] for sequence in self.sequences(threads)]
        if self.rewrites is None:
            raise IrdnetError("IRDNet needs rewrites of the source posts, or use_rewrites=false.")
        views = self.sequences(
            [
                replace(thread, posts=(Post(text), *thread.replies))
                for thread in threads
                for text in self.rewrites.views(thread.source.text)
            ]
        )
        return [views[i : i + 3] for i in range(0, len(views), 3)]

    def _collate(self, examples: list[Any]) -> tuple[Tensor, Layout]:
        return pack(examples, self.device)

    def _logits(self, examples: list[Any]) -> Tensor:
        return self.network(*self._collate(examples)).logits

    def _backward(self, examples: list[Any], labels: Tensor) -> dict[str, Tensor]:
        by_view = [sequence for view in zip(*examples, strict=True) for sequence in view]
        with self._autocast():
            terms = joint_loss(self.network, *self._collate(by_view), labels)
        terms["total"].backward(inputs=list(self.network.parameters()))  # none for the input
        return terms

    def _optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network.parameters(), **self._rates(), fused=True)

    def attack(self, threads: Sequence[Thread], epsilons: Sequence[float]) -> np.ndarray:
        """Appendix C: probabilities after FGSM against each thread's label, per epsilon."""
        self.network.eval()
        parts = []
        for batch in in_batches([prepare(thread) for thread in threads]):
            e, layout, direction = self.adversarial(batch)
            with torch.no_grad():
                logits = [self.network(e + size * direction, layout).logits for size in epsilons]
            parts.append(torch.stack(logits).softmax(-1).cpu().numpy())
        return np.concatenate(parts, axis=1)

    def adversarial(self, threads: list[Thread]) -> tuple[Tensor, Layout, Tensor]:
        """A batch of prepared, labelled threads, and its FGSM step for an epsilon of one."""
        e, layout = self._collate(self.sequences(threads))
        labels = torch.from_numpy(self.targets(threads)).to(self.device)
        # cuDNN's LSTM has no backward pass in evaluation mode.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            logits = self.network(e.requires_grad_(), layout).logits
            direction = fgsm(functional.cross_entropy(logits, labels), e, 1.0)
        return e.detach(), layout, direction
