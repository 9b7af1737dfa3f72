"""One direction of an LSTM over packed rows on a CPU, with its backward pass written out.

Autograd would keep a dozen nodes per step and add up the recurrent weights' gradient step by
step. Here that gradient is one product, taken only when it is asked for.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function


def recur(inputs: Tensor, weight: Tensor, sizes: list[int], reverse: bool) -> Tensor:
    """The states (N x h), given the gates' input terms (N x 4h) and the recurrent weights."""
    bounds = list(pairwise([0, *accumulate(sizes)]))[:: -1 if reverse else 1]
    previous = inputs.new_zeros(len(inputs), weight.shape[1])  # each row's incoming state
    weight = weight.to(inputs.dtype)
    return _Steps.apply(inputs, _Tap.apply(weight, previous), weight.detach(), previous, bounds)


def _tanh_(x: Tensor) -> Tensor:
    """Through the sigmoid, which torch computes several times faster."""
    return x.mul_(2).sigmoid_().mul_(2).sub_(1)


def _links(bounds: list[tuple[int, int]]) -> Iterator[tuple[slice, int, slice]]:
    """Per step: its rows, how many of them continue a sequence, and the rows that they follow."""
    for (before, end), (start, stop) in pairwise([(0, 0), *bounds]):
        shared = min(end - before, stop - start)
        yield slice(start, stop), shared, slice(before, before + shared)


class _Tap(Function):
    """Stands for the recurrent term of the gates, so that its gradient reaches the weights."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, previous: Tensor) -> Tensor:
        ctx.previous = previous  # filled by the steps, before any backward pass
        return weight.new_zeros(()).expand(len(previous), len(weight))

    @staticmethod
    def backward(ctx: Any, d_gates: Tensor) -> tuple[Tensor, None]:
        return d_gates.T @ ctx.previous, None


class _Steps(Function):
    """Products run in the precision of the inputs; the gates and the cell are always float32."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, _: Tensor, weight: Tensor, previous: Tensor, bounds: Any
    ) -> Tensor:
        states = torch.empty_like(previous)
        steps, cell = [], torch.zeros(0, weight.shape[1])
        for rows, shared, before in _links(bounds):
            previous[rows][:shared] = states[before]
            gates = torch.addmm(inputs[rows], previous[rows], weight.T).float()
            i, f, half_g, o = gates.chunk(4, dim=1)
            half_g.mul_(2)
            gates.sigmoid_()
            g, old = half_g.mul(2).sub_(1), cell[:shared]
            cell = i * g
            cell[:shared].addcmul_(f[:shared], old)
            squeezed = _tanh_(cell.clone())
            states[rows] = o * squeezed
            steps.append((gates, g, old, squeezed))
        ctx.save_for_backward(weight, *(tensor for step in steps for tensor in step))
        ctx.bounds = bounds
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        weight, *saved = ctx.saved_tensors
        d_gates = d_states.new_empty(len(d_states), len(weight))
        next_state = next_cell = torch.zeros(0, weight.shape[1])
        for rows, shared, _ in reversed(list(_links(ctx.bounds))):
            squeezed, old, g, gates = (saved.pop() for _ in range(4))
            i, f, _, o = gates.chunk(4, dim=1)
            d_state = d_states[rows].to(torch.float32, copy=True)
            d_state[: len(next_state)].add_(next_state)
            d_cell = torch.ops.aten.tanh_backward(d_state * o, squeezed)
            d_cell[: len(next_cell)].add_(next_cell)

            outer = torch.empty_like(gates)  # the gradient at each sigmoid's output
            d_i, d_f, d_g, d_o = outer.chunk(4, dim=1)
            torch.mul(d_cell, g, out=d_i)
            torch.mul(d_cell[:shared], old, out=d_f[:shared])
            d_f[shared:].zero_()
            torch.mul(d_cell, i, out=d_g).mul_(4)
            torch.mul(d_state, squeezed, out=d_o)
            d_gates[rows] = torch.ops.aten.sigmoid_backward(outer, gates)
            next_state = (d_gates[rows][:shared] @ weight).float()
            next_cell = d_cell[:shared] * f[:shared]
        return d_gates, d_gates, None, None, None
