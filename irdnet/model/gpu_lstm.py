"""Both directions of an LSTM over packed rows on a GPU, as one Triton kernel per step.

The kernels read the steps' sizes from GPU memory, so one CUDA graph serves batches of any lengths.
As on a CPU, products run in the precision of the inputs, and the gates and the cell in float32.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd import Function
from torch.nn import functional

TILE = {"ROWS": 32, "UNITS": 32}  # of sequences, and of hidden units
DEPTH_BYTES = 128  # along a product, so that a tile fits the shared memory of a small card


def recur_both(inputs: Tensor, weight: Tensor, sizes: Tensor, sequences: int) -> Tensor:
    """The states (N x 2h), given the gates' input terms (N x 8h) and the weights (8h x h)."""
    # With an empty step at each end, every step has a neighbour on both sides.
    bounds = functional.pad(sizes, (2, 1)).cumsum(0)
    return _Steps.apply(inputs, weight.to(inputs.dtype), bounds, sequences)


class _Steps(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bounds: Tensor, sequences: int) -> Tensor:
        hidden, steps = weight.shape[1], len(bounds) - 3
        grid = -(-sequences // TILE["ROWS"]), -(-hidden // TILE["UNITS"]), 2
        states, previous = (inputs.new_zeros(len(inputs), 2 * hidden) for _ in range(2))
        gates, cells = (torch.empty_like(x, dtype=torch.float32) for x in (inputs, states))
        tensors = inputs, weight, bounds, states, previous, gates, cells
        ctx.grid, ctx.tile = grid, TILE | {"DEPTH": DEPTH_BYTES // inputs.itemsize}
        for step in range(steps):
            _forward[grid](*tensors, step, steps, hidden, **ctx.tile)
        ctx.save_for_backward(weight, bounds, previous, gates, cells)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weight, bounds, previous, gates, cells = ctx.saved_tensors
        hidden, steps = weight.shape[1], len(bounds) - 3
        d_gates, carried = torch.zeros_like(gates, dtype=weight.dtype), torch.empty_like(cells)
        tensors = d_states.contiguous(), weight, bounds, gates, cells, d_gates, carried
        for step in reversed(range(steps)):
            _backward[ctx.grid](*tensors, step, steps, hidden, **ctx.tile)
        halves = zip(d_gates.chunk(2, dim=1), previous.chunk(2, dim=1), strict=True)
        return d_gates, torch.cat([d.T @ h for d, h in halves]), None, None


@triton.jit
def _rows(bounds: tl.tensor, step: tl.tensor, steps: tl.tensor, ROWS: tl.constexpr) -> tuple:
    """This program's rows at a step of its direction, counting each direction of a packed row as
    one, and which of them exist."""
    reverse = tl.program_id(2)
    time = tl.where(reverse == 1, steps - 1 - step, step)
    rows = tl.load(bounds + time + 1) + tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    return 2 * rows + reverse, rows < tl.load(bounds + time + 2)


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit(do_not_specialize=["step", "steps"])
def _forward(
    inputs: tl.tensor,
    weight: tl.tensor,
    bounds: tl.tensor,
    states: tl.tensor,
    previous: tl.tensor,
    gates: tl.tensor,
    cells: tl.tensor,
    step: tl.tensor,
    steps: tl.tensor,
    H: tl.constexpr,
    ROWS: tl.constexpr,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows, real = _rows(bounds, step, steps, ROWS)
    before, continues = _rows(bounds, step - 1, steps, ROWS)
    if tl.max(real.to(tl.int32)) == 0:
        return
    units = tl.program_id(1) * UNITS + tl.arange(0, UNITS)[None, :]
    own, at = real & (units < H), rows * 4 * H + units
    i = tl.load(inputs + at, own).to(tl.float32)
    f = tl.load(inputs + at + H, own).to(tl.float32)
    g = tl.load(inputs + at + 2 * H, own).to(tl.float32)
    o = tl.load(inputs + at + 3 * H, own).to(tl.float32)
    old = tl.load(cells + before * H + units, own & continues, 0)
    incoming = tl.load(states + before * H + units, own & continues, 0)
    for start in range(0, H, DEPTH):
        k = start + tl.arange(0, DEPTH)
        h = tl.load(states + before * H + k[None, :], continues & (k[None, :] < H), 0)
        w = weight + (tl.program_id(2) * 4 * H + units) * H + k[:, None]
        inside = (units < H) & (k[:, None] < H)
        i = tl.dot(h, tl.load(w, inside, 0), i, input_precision="ieee")
        f = tl.dot(h, tl.load(w + H * H, inside, 0), f, input_precision="ieee")
        g = tl.dot(h, tl.load(w + 2 * H * H, inside, 0), g, input_precision="ieee")
        o = tl.dot(h, tl.load(w + 3 * H * H, inside, 0), o, input_precision="ieee")
    i, f, g, o = tl.sigmoid(i), tl.sigmoid(f), _tanh(g), tl.sigmoid(o)
    cell = f * old + i * g
    tl.store(gates + at, i, own)
    tl.store(gates + at + H, f, own)
    tl.store(gates + at + 2 * H, g, own)
    tl.store(gates + at + 3 * H, o, own)
    tl.store(cells + rows * H + units, cell, own)
    tl.store(states + rows * H + units, o * _tanh(cell), own)
    tl.store(previous + rows * H + units, incoming, own)


@triton.jit(do_not_specialize=["step", "steps"])
def _backward(
    d_states: tl.tensor,
    weight: tl.tensor,
    bounds: tl.tensor,
    gates: tl.tensor,
    cells: tl.tensor,
    d_gates: tl.tensor,
    carried: tl.tensor,  # each row's gradient at the cell that it took over
    step: tl.tensor,
    steps: tl.tensor,
    H: tl.constexpr,
    ROWS: tl.constexpr,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows, real = _rows(bounds, step, steps, ROWS)
    before, continues = _rows(bounds, step - 1, steps, ROWS)
    after, goes_on = _rows(bounds, step + 1, steps, ROWS)
    if tl.max(real.to(tl.int32)) == 0:
        return
    units = tl.program_id(1) * UNITS + tl.arange(0, UNITS)[None, :]
    own, at = real & (units < H), rows * 4 * H + units
    i, f = tl.load(gates + at, own), tl.load(gates + at + H, own)
    g, o = tl.load(gates + at + 2 * H, own), tl.load(gates + at + 3 * H, own)
    squeezed = _tanh(tl.load(cells + rows * H + units, own))
    old = tl.load(cells + before * H + units, own & continues, 0)
    d_cell = tl.load(carried + after * H + units, own & goes_on, 0)
    d_state = tl.load(d_states + rows * H + units, own).to(tl.float32)
    for start in range(0, 4 * H, 2 * DEPTH):
        k = start + tl.arange(0, 2 * DEPTH)
        d = tl.load(d_gates + after * 4 * H + k[None, :], goes_on & (k[None, :] < 4 * H), 0)
        w = weight + (tl.program_id(2) * 4 * H + k[:, None]) * H + units
        inside = (units < H) & (k[:, None] < 4 * H)
        d_state = tl.dot(d, tl.load(w, inside, 0), d_state, input_precision="ieee")
    d_cell += d_state * o * (1 - squeezed * squeezed)
    tl.store(carried + rows * H + units, d_cell * f, own)
    tl.store(d_gates + at, d_cell * g * i * (1 - i), own)
    tl.store(d_gates + at + H, d_cell * old * f * (1 - f), own)
    tl.store(d_gates + at + 2 * H, d_cell * i * (1 - g * g), own)
    tl.store(d_gates + at + 3 * H, d_state * squeezed * o * (1 - o), own)
