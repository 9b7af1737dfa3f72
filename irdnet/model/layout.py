"""How a batch of sequences of unequal length lies in one matrix, so that little is padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Layout:
    """Packed rows run by time step and, within a step, from the longest sequence to the shortest.

    That is the order of torch's ``PackedSequence``. Convolutions read the sequences end to end.
    Layers that need a rectangle get several small ones, each of sequences of nearly one length.
    """

    batch_sizes: Tensor  # T: how many sequences reach each step
    rows: Tensor  # N: each packed row's place when the sequences are laid end to end
    cells: Tensor  # the end-to-end row behind each cell of the rectangles
    masks: tuple[Tensor, ...]  # per rectangle, b x t: False at padding
    restore: Tensor  # B: each sequence's place in the rectangles

    @classmethod
    def of(cls, lengths: Sequence[int], device: torch.device, slack: float = 0.3) -> Layout:
        """``slack`` is the largest share of a sequence that may be padding; 1 gives one block."""
        sizes = np.asarray(lengths)
        order = np.argsort(-sizes, kind="stable")
        ranked = sizes[order]
        real = np.arange(ranked[0]) < ranked[:, None]  # B x T
        step, sequence = np.nonzero(real.T)
        row_at = ((np.cumsum(sizes) - sizes)[order, None] + np.arange(ranked[0])) * real

        blocks, start = [], 0
        while start < len(ranked):
            end = int((ranked >= (1 - slack) * ranked[start]).sum())
            blocks.append((slice(start, end), slice(ranked[start])))
            start = end
        return cls(
            batch_sizes=torch.from_numpy(real.sum(axis=0)),
            rows=torch.from_numpy(row_at[sequence, step]),
            cells=torch.from_numpy(np.concatenate([row_at[b].ravel() for b in blocks])).to(device),
            masks=tuple(torch.from_numpy(real[block].copy()).to(device) for block in blocks),
            restore=torch.from_numpy(np.argsort(order)).to(device),
        )

    def unpack(self, packed: Tensor) -> Tensor:
        """The same rows with the sequences end to end, in the order in which they were given."""
        return packed.index_select(0, self.rows.argsort().to(packed.device))

    def rectangles(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """End-to-end rows as blocks of b x t x width, with masks. Padding holds any values."""
        blocks = rows.index_select(0, self.cells).split([mask.numel() for mask in self.masks])
        for block, mask in zip(blocks, self.masks, strict=True):
            yield block.view(*mask.shape, -1), mask

    def join(self, per_block: Sequence[Tensor]) -> Tensor:
        """One result per sequence, back in the order in which the sequences were given."""
        return torch.cat(list(per_block))[self.restore]


def pack(sequences: Sequence[Sequence[np.ndarray]], device: torch.device) -> tuple[Tensor, Layout]:
    """The float32 matrix and layout of sequences, each given as pieces to be put end to end."""
    lengths = [sum(map(len, pieces)) for pieces in sequences]
    layout = Layout.of(lengths, device, slack=0.3 if device.type == "cpu" else 1)
    rows = torch.from_numpy(np.concatenate([piece for pieces in sequences for piece in pieces]))
    return rows.index_select(0, layout.rows).to(device).float(), layout


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of b x t x ... values over the real positions."""
    weights = mask / mask.sum(1, keepdim=True)
    return torch.einsum("bt,bt...->b...", weights.to(values.dtype), values)
