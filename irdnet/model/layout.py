"""How a batch of sequences of unequal length lies in one matrix, so that little is padding."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

GPU_GRAIN = 1024, 16  # rows and steps are rounded up to these, so that batches share few shapes


class Layout(NamedTuple):
    """Packed rows run by time step and, within a step, from the longest sequence to the shortest.

    That is the order of torch's ``PackedSequence``. Convolutions read the sequences end to end.
    Layers that need a rectangle get several small ones, each of sequences of nearly one length.
    """

    batch_sizes: Tensor  # T: how many sequences reach each step
    rows: Tensor  # N: each packed row's place when the sequences are laid end to end
    places: Tensor  # N: the inverse of that
    cells: Tensor  # the end-to-end row behind each cell of the rectangles
    masks: tuple[Tensor, ...]  # per rectangle, b x t: False at padding
    restore: Tensor  # B: each sequence's place in the rectangles

    @classmethod
    def of(
        cls,
        lengths: Sequence[int],
        device: torch.device,
        slack: float = 0.3,
        grain: tuple[int, int] = (1, 1),
    ) -> "Layout":
        """``slack`` is the largest share of a sequence that may be padding; 1 gives one block.

        ``grain`` adds spare rows and empty steps at the end, up to multiples of its two numbers.
        """
        sizes = np.asarray(lengths)
        order = np.argsort(-sizes, kind="stable")
        ranked = sizes[order]
        total, steps = -(-np.array([sizes.sum(), ranked[0]]) // grain) * grain
        real = np.arange(steps) < ranked[:, None]  # B x T
        step, sequence = np.nonzero(real.T)
        row_at = ((np.cumsum(sizes) - sizes)[order, None] + np.arange(steps)) % total
        rows = np.concatenate([row_at[sequence, step], np.arange(sizes.sum(), total)])

        blocks, start = [], 0
        while start < len(ranked):
            end = int((ranked >= (1 - slack) * ranked[start]).sum())
            blocks.append((slice(start, end), slice(ranked[start] if start else steps)))
            start = end

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)

        return cls(
            batch_sizes=tensor(real.sum(axis=0)),
            rows=tensor(rows),
            places=tensor(np.argsort(rows)),
            cells=tensor(np.concatenate([row_at[block].ravel() for block in blocks])),
            masks=tuple(tensor(real[block]) for block in blocks),
            restore=tensor(np.argsort(order)),
        )

    def unpack(self, packed: Tensor) -> Tensor:
        """The same rows with the sequences end to end, in the order in which they were given."""
        return packed.index_select(0, self.places)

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
    on_cpu = device.type == "cpu"
    layout = Layout.of(lengths, device) if on_cpu else Layout.of(lengths, device, 1, GPU_GRAIN)
    parts = [piece for pieces in sequences for piece in pieces]
    spare = np.zeros((len(layout.rows) - sum(lengths), parts[0].shape[1]), parts[0].dtype)
    rows = torch.from_numpy(np.concatenate([*parts, spare])).to(device)
    return rows.index_select(0, layout.rows).float(), layout


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of b x t x ... values over the real positions."""
    weights = mask / mask.sum(1, keepdim=True)
    return torch.einsum("bt,bt...->b...", weights.to(values.dtype), values)
