"""A training step as a CUDA graph. Launched one by one, its small kernels leave a GPU idle."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

Terms = dict[str, Tensor]


class Replay:
    """Stands for ``step``, which takes tensors, leaves gradients on ``network`` and returns losses.

    One graph is recorded for each set of shapes, so ``step`` must read no value on the host.
    The graphs share their memory: a call's results last until the next call.
    """

    def __init__(self, step: Callable[..., Terms], network: nn.Module) -> None:
        self.step, self.network = step, network
        self.weights = list(network.parameters())
        self.pool = torch.cuda.graph_pool_handle()
        self.graphs: dict[tuple[torch.Size, ...], tuple[Any, ...]] = {}

    def __call__(self, *arguments: Any) -> Terms:
        given = list(_tensors(arguments))
        shapes = tuple(tensor.shape for tensor in given)
        if shapes not in self.graphs:
            self.graphs[shapes] = (given, *self._record(arguments))
        inputs, graph, terms, gradients = self.graphs[shapes]
        for kept, new in zip(inputs, given, strict=True):
            kept.copy_(new)
        graph.replay()
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        return terms

    def _record(self, arguments: tuple[Any, ...]) -> tuple[Any, Terms, list[Tensor | None]]:
        graph, stream = torch.cuda.CUDAGraph(), _stream(torch.cuda.current_device())
        if not self.graphs:  # compiling kernels and opening cuBLAS cannot be recorded
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                self.step(*arguments)
        self.network.zero_grad()
        with torch.cuda.graph(graph, self.pool, stream):
            terms = self.step(*arguments)
        return graph, terms, [weight.grad for weight in self.weights]


@cache
def _stream(device: int) -> torch.cuda.Stream:
    """One for all runs, since cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device)


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    else:
        for item in value:
            yield from _tensors(item)
