"""Eq. 1: a bidirectional recurrent layer that padding never enters."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from irdnet.model.layout import Layout
from irdnet.model.lstm import recur


class Bidirectional(nn.Module):
    """``nn.LSTM`` or ``nn.GRU`` over packed rows.

    On a CPU torch's own backward pass over packed rows takes time quadratic in their length, so
    there the same weights are run step by step here.
    """

    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU], width: int, hidden: int) -> None:
        super().__init__()
        self.rnn = kind(width, hidden, bidirectional=True)

    def forward(self, e: Tensor, layout: Layout) -> Tensor:
        """The forward and the backward state of every row, side by side (N x 2h)."""
        if e.device.type != "cpu":
            # Autocast gives cuDNN's layers float16, in which small gradients vanish.
            with torch.autocast(e.device.type, enabled=False):
                return self.rnn(PackedSequence(e.float(), layout.batch_sizes))[0].data
        sizes = layout.batch_sizes.tolist()
        return torch.cat([self._walk(e, sizes, ""), self._walk(e, sizes, "_reverse")], dim=1)

    def _walk(self, e: Tensor, sizes: list[int], direction: str) -> Tensor:
        w_in, w_state, b_in, b_state = (
            getattr(self.rnn, f"{name}_l0{direction}")
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        if isinstance(self.rnn, nn.LSTM):
            inputs = functional.linear(e, w_in, b_in + b_state)  # every step's in one product
            return recur(inputs, w_state, sizes, reverse=bool(direction))
        order = -1 if direction else 1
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
