"""Eight-bit linear layers, for generating text on a CPU that lacks bfloat16."""

import warnings

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_BLOCK = 64


class Int8Linear(nn.Module):
    """A linear layer in integers, with one scale per input row and per output channel.

    Language models hold a few huge activations, which would leave the others no precision.
    Inputs and weights are therefore both rotated by a Hadamard matrix, which spreads those
    values out and leaves the product unchanged.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.rotation = torch.from_numpy(hadamard(_BLOCK)).float() / _BLOCK**0.5
        weight = self._rotate(linear.weight.detach().float())
        scales = weight.abs().amax(1).clamp_min(1e-12) / 127
        with warnings.catch_warnings(action="ignore"):  # torch flags quantised tensors as legacy
            zeros = torch.zeros(len(scales), dtype=torch.long)
            integers = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
            self.packed = torch.ops.quantized.linear_prepack(integers, None)
        self.bias = linear.bias

    def _rotate(self, x: Tensor) -> Tensor:
        return (x.reshape(-1, _BLOCK) @ self.rotation).view(x.shape)

    def forward(self, x: Tensor) -> Tensor:
        x = self._rotate(x.float())
        scale = x.abs().amax(-1, keepdim=True).clamp_min(1e-12)
        y = torch.ops.quantized.linear_dynamic(x.div_(scale), self.packed, True).mul_(scale)
        return y if self.bias is None else y + self.bias


def quantize(module: nn.Module) -> None:
    """Replace, in place, every linear layer whose width allows it."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.in_features % _BLOCK == 0:
            setattr(module, name, Int8Linear(child))
        else:
            quantize(child)
