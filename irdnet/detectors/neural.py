"""What the neural detectors share: the way from threads to the one training loop and back."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from irdnet.data.thread import Thread
from irdnet.detectors.base import Detector
from irdnet.device import Hardware
from irdnet.training import loop

PREDICTION_BATCH = 128


class NeuralDetector(Detector):
    """A subclass says how threads become examples and batches, and builds the network."""

    mixed_precision = False  # whether its training uses bfloat16 where the hardware has it

    def _observe(self, train: list[Thread], others: list[Thread]) -> None:
        """Put into ``state`` and ``arrays`` what is fitted before training, such as words."""

    @abstractmethod
    def _build(self) -> nn.Module:
        """A network that takes a batch and gives logits."""

    @abstractmethod
    def _examples(self, threads: Sequence[Thread]) -> list[Any]: ...

    @abstractmethod
    def _collate(self, examples: list[Any]) -> Any: ...

    def _training_examples(self, threads: Sequence[Thread]) -> list[Any]:
        return self._examples(threads)

    def _logits(self, examples: list[Any]) -> Tensor:
        return self.network(self._collate(examples))

    def _backward(self, examples: list[Any], labels: Tensor) -> dict[str, Tensor]:
        """Leave the batch's gradients on the network, and return the loss terms."""
        with self._autocast():
            loss = functional.cross_entropy(self._logits(examples), labels)
        loss.backward()
        return {"total": loss}

    def _autocast(self) -> AbstractContextManager[Any]:
        return Hardware.detect().autocast() if self.mixed_precision else nullcontext()

    def _optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), **self._rates(), fused=True)

    def _rates(self) -> dict[str, Any]:
        return {"lr": self.settings["learning_rate"], "weight_decay": self.settings["weight_decay"]}

    @cached_property
    def device(self) -> torch.device:
        return Hardware.detect().device

    @cached_property
    def network(self) -> Any:
        with loop.seeded(self.seed):
            network = self._build()
        saved = {
            k.removeprefix("network."): v
            for k, v in self.arrays.items()
            if k.startswith("network.")
        }
        if saved:
            network.load_state_dict({name: torch.tensor(value) for name, value in saved.items()})
        return network.to(self.device)

    def hardware(self) -> dict[str, str]:
        found = Hardware.detect()
        precision = found.precision if self.mixed_precision else "float32"
        return {"device": found.name, "precision": precision}

    def stepper(self, train: list[Thread], others: list[Thread]) -> loop.Step:
        """Start afresh on prepared threads, and return the step that the loop repeats."""
        self.state, self.arrays = {}, {}
        vars(self).pop("network", None)
        self._observe(train, others)
        examples = self._training_examples(train)
        labels = torch.from_numpy(self.targets(train)).to(self.device)
        return lambda batch: self._backward([examples[i] for i in batch], labels[batch])

    def _fit(self, train: list[Thread], validation: list[Thread], unseen: list[Thread]) -> None:
        step = self.stepper(train, [*(t.unlabelled() for t in validation), *unseen])
        examples, labels = self._examples(validation), torch.from_numpy(self.targets(validation))
        schedule = loop.Schedule(**{f.name: self.settings[f.name] for f in fields(loop.Schedule)})

        def validate() -> tuple[Tensor, Tensor]:
            with self._autocast():
                return self._evaluate(examples).float(), labels

        with loop.seeded(self.seed + 1):  # not the stream that drew the initial weights
            self.history = loop.fit(
                self.network, self._optimizer(), step, len(train), validate, schedule, self.seed
            )
        self.network.zero_grad()
        for name, weight in self.network.state_dict().items():
            self.arrays[f"network.{name}"] = weight.cpu().numpy()

    def _predict(self, threads: list[Thread]) -> np.ndarray:
        return self._evaluate(self._examples(threads)).double().softmax(1).numpy()

    @torch.no_grad()
    def _evaluate(self, examples: list[Any]) -> Tensor:
        self.network.eval()
        return torch.cat([self._logits(batch) for batch in in_batches(examples)]).cpu()


def in_batches(items: list[Any]) -> Iterable[list[Any]]:
    return (items[i : i + PREDICTION_BATCH] for i in range(0, len(items), PREDICTION_BATCH))
