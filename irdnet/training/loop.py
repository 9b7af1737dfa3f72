"""Mini-batch training with early stopping on validation data, for every neural detector."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from irdnet.errors import IrdnetError
from irdnet.machine import keep_freed_memory, release_freed_memory
from irdnet.progress import progress

type Step = Callable[[list[int]], dict[str, Tensor]]


@dataclass(frozen=True)
class Schedule:
    batch_size: int
    max_epochs: int
    patience: int
    stop_on: str  # validation "accuracy" (ties go to the lower loss) or "loss"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for a while, and then give the caller's random state back."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def epoch(
    network: nn.Module, optimizer: torch.optim.Optimizer, step: Step, batches: list[list[int]]
) -> Iterator[dict[str, float]]:
    """Take one optimiser step per batch, and yield its loss terms."""
    keep_freed_memory()
    network.train()
    for batch in batches:
        optimizer.zero_grad()
        terms = {name: float(value.detach()) for name, value in step(batch).items()}
        if not all(map(math.isfinite, terms.values())):
            raise IrdnetError(f"The loss is not finite ({terms}). Try a lower learning rate.")
        optimizer.step()
        yield terms


def draw_batches(size: int, batch_size: int, rng: np.random.RandomState) -> list[list[int]]:
    """At random, never by length: reply counts differ by class."""
    order = rng.permutation(size).tolist()
    return [order[start : start + batch_size] for start in range(0, size, batch_size)]


def fit(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    step: Step,
    size: int,
    validate: Callable[[], tuple[Tensor, Tensor]],
    schedule: Schedule,
    seed: int,
) -> list[dict[str, float]]:
    """Train, restore the best epoch's weights, and return a row of figures per epoch.

    ``step`` leaves the gradients for some of the ``size`` training examples and returns the loss
    terms. ``validate`` gives the validation logits and labels.
    """
    rng = np.random.RandomState(seed)
    history: list[dict[str, float]] = []
    best, best_epoch, best_weights = (-math.inf, -math.inf), 0, {}
    with progress("training (at most)", size * schedule.max_epochs, "thread") as bar:
        while len(history) < min(schedule.max_epochs, best_epoch + schedule.patience):
            start = time.perf_counter()
            batches = draw_batches(size, schedule.batch_size, rng)
            means: Counter[str] = Counter()
            for batch, terms in zip(batches, epoch(network, optimizer, step, batches), strict=True):
                means.update({name: value * len(batch) / size for name, value in terms.items()})
                bar.update(len(batch))
            logits, labels = validate()
            loss = float(functional.cross_entropy(logits, labels))
            if not math.isfinite(loss):
                raise IrdnetError("The validation loss is not finite. Try a lower learning rate.")
            accuracy = float((logits.argmax(1) == labels).double().mean())
            row = {"validation_loss": loss, "validation_accuracy": accuracy}
            history.append({**means, **row, "seconds": time.perf_counter() - start})
            score = (accuracy if schedule.stop_on == "accuracy" else 0, -loss)
            if score > best:
                best, best_epoch, best_weights = score, len(history), deepcopy(network.state_dict())
            bar.set_postfix_str(f"epoch {len(history)}, validation {accuracy:.3f}", refresh=False)
    network.load_state_dict(best_weights)
    release_freed_memory()
    return history
