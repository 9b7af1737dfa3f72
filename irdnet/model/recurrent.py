"""Eq. 1: a bidirectional recurrent layer that padding never enters."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from irdnet.model.layout import Layout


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
            return self.rnn(PackedSequence(e, layout.batch_sizes))[0].data
        sizes = layout.batch_sizes.tolist()
        return torch.cat([self._walk(e, sizes, ""), self._walk(e, sizes, "_reverse")], dim=1)

    def _walk(self, e: Tensor, sizes: list[int], direction: str) -> Tensor:
        w_in, w_state, b_in, b_state = (
            getattr(self.rnn, f"{name}_l0{direction}")
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        order = -1 if direction else 1
        cell = _lstm_cell if isinstance(self.rnn, nn.LSTM) else _gru_cell
        steps = functional.linear(e, w_in, b_in).split(sizes)  # every step's input in one product
        h = c = e.new_zeros(0, self.rnn.hidden_size, dtype=torch.float32)
        states = []
        for step in steps[::order]:
            if len(step) != len(h):  # sequences end going forward, and begin going backward
                h, c = (functional.pad(x, (0, 0, 0, len(step) - len(x))) for x in (h, c))
            h, c = cell(step.float(), functional.linear(h, w_state, b_state).float(), h, c)
            states.append(h)
        return torch.cat(states[::order])


def _lstm_cell(new: Tensor, old: Tensor, _h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    i, f, g, o = old.add_(new).chunk(4, dim=1)
    c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.tanh())
    return o.sigmoid() * c.tanh(), c


def _gru_cell(new: Tensor, old: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    (new_gates, new_n), (old_gates, old_n) = (x.split(2 * h.shape[1], dim=1) for x in (new, old))
    reset, update = (new_gates + old_gates).sigmoid().chunk(2, dim=1)
    return torch.lerp(torch.addcmul(new_n, reset, old_n).tanh(), h, update), c
