"""Eq. 1: a bidirectional recurrent layer that padding never enters."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from irdnet.model.layout import Layout
from irdnet.model.lstm import recur


class Bidirectional(nn.Module):
    """``nn.LSTM`` or ``nn.GRU`` over packed rows.

    On a CPU torch's own backward pass over packed rows takes time quadratic in their length, so
    there the same weights are run step by step here. On a GPU torch's LSTM reads the lengths on
    the host, which a CUDA graph cannot replay, so it has kernels of its own.
    """

    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU], width: int, hidden: int) -> None:
        super().__init__()
        self.rnn = kind(width, hidden, bidirectional=True)

    def forward(self, e: Tensor, layout: Layout) -> Tensor:
        """The forward and the backward state of every row, side by side (N x 2h)."""
        if e.is_cuda and isinstance(self.rnn, nn.GRU):
            return self.rnn(PackedSequence(e, layout.batch_sizes.cpu()))[0].data
        both = self.rnn.all_weights  # per direction: two matrices, then their two biases
        if e.is_cuda:
            from irdnet.model.gpu_lstm import recur_both

            w_in, w_state, b_in, b_state = (torch.cat(pair) for pair in zip(*both, strict=True))
            inputs = functional.linear(e, w_in, b_in + b_state)
            return recur_both(inputs, w_state, layout.batch_sizes, len(layout.restore))
        sizes = layout.batch_sizes.tolist()
        return torch.cat([self._walk(e, sizes, both[back], back) for back in (False, True)], dim=1)

    def _walk(self, e: Tensor, sizes: list[int], weights: Any, reverse: bool) -> Tensor:
        w_in, w_state, b_in, b_state = weights
        if isinstance(self.rnn, nn.LSTM):
            inputs = functional.linear(e, w_in, b_in + b_state)  # every step's in one product
            return recur(inputs, w_state, sizes, reverse)
        order = -1 if reverse else 1
        h, states = e.new_zeros(0, self.rnn.hidden_size), []
        for step in functional.linear(e, w_in, b_in).split(sizes)[::order]:
            if len(step) != len(h):  # sequences end going forward, and begin going backward
                h = functional.pad(h, (0, 0, 0, len(step) - len(h)))
            h = _gru_cell(step, functional.linear(h, w_state, b_state), h)
            states.append(h)
        return torch.cat(states[::order])


def _gru_cell(new: Tensor, old: Tensor, h: Tensor) -> Tensor:
    (new_gates, new_n), (old_gates, old_n) = (x.split(2 * h.shape[1], dim=1) for x in (new, old))
    reset, update = (new_gates + old_gates).sigmoid().chunk(2, dim=1)
    return torch.lerp(torch.addcmul(new_n, reset, old_n).tanh(), h, update)
