"""Eq. 2 to 5: n-gram capsules and dynamic routing."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from irdnet.model.config import Config
from irdnet.model.layout import Layout


def squash(u: Tensor) -> Tensor:
    """Eq. 2: keep each vector's direction, and bring its length into [0, 1)."""
    square = (u * u).sum(dim=-1, keepdim=True).float()  # a norm's backward pass is slower
    return u * (square / (1 + square) * square.clamp(min=1e-12).rsqrt()).to(u.dtype)


def route(u: Tensor, mask: Tensor, w: Tensor, rounds: int) -> tuple[Tensor, Tensor]:
    """Eq. 3 to 5: the output capsules (B x J x D) and the couplings (B x G x J x T).

    ``u`` is B x G x T x F: a primary capsule for each of G kernel sizes and T positions, real
    where ``mask`` is true. ``w`` is G x J x F x D. The predictions W u are linear in u, so both
    sums over them are taken on u, and the B x G x T x J x D tensor of predictions is never built.
    """
    b = u.new_zeros(*u.shape[:2], w.shape[1], u.shape[2], dtype=torch.float32)
    for remaining in reversed(range(rounds)):
        c = b.softmax(dim=2) * mask[:, :, None]  # Eq. 4
        v = squash(torch.einsum("bgjf,gjfd->bjd", c @ u, w))  # Eq. 3
        if remaining:
            b = b + (u @ torch.einsum("bjd,gjfd->bgfj", v, w)).mT  # Eq. 5
    return v, c


def convolve(line: Tensor, linear: nn.Linear, k: int) -> Tensor:
    """``linear`` of every k neighbouring rows, without copying the rows side by side."""
    weight = linear.weight.unflatten(1, (k, -1))
    if torch.is_autocast_enabled(line.device.type):  # one kernel, so bfloat16 rounds only once
        image, kernel = line[None, None].movedim(3, 1), weight[:, None].movedim(3, 1)
        return functional.conv2d(image, kernel, linear.bias).movedim(1, 3).flatten(0, 2)
    # In float32 with AVX2, k matrix products are several times as fast as that convolution.
    u: Tensor = linear.bias
    for shift, part in enumerate(weight.unbind(1)):
        u = torch.addmm(u, line[shift : len(line) - k + 1 + shift], part.T)
    return u


class CapsuleLayer(nn.Module):
    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        self.kernels, self.rounds = config.kernels, config.routing_rounds
        # A convolution is a linear map of k neighbouring states laid side by side.
        self.convolutions: Any = nn.ModuleList(
            nn.Linear(k * width, config.filters) for k in config.kernels
        )
        shape = (len(config.kernels), config.capsules, config.filters, config.capsule_width)
        self.projection = nn.Parameter(torch.randn(shape) * config.filters**-0.5)

    def primary(self, states: Tensor, layout: Layout) -> Iterator[tuple[Tensor, Tensor]]:
        """Per block: a squashed capsule per n-gram (B x G x T x F), and which are in the text."""
        line = functional.pad(states, (0, 0, 0, max(self.kernels) - 1))
        by_kernel = []
        for k, linear in zip(self.kernels, self.convolutions, strict=True):
            u = squash(convolve(line, linear, k))
            by_kernel.append([block for block, _ in layout.rectangles(u)])
        for mask, *blocks in zip(layout.masks, *by_kernel, strict=True):
            inside = [functional.pad(mask, (0, k - 1))[:, k - 1 :] for k in self.kernels]
            yield torch.stack(blocks, 1), torch.stack(inside, 1)

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        """The output capsules of each sequence (B x J x D), from its states laid end to end."""
        blocks = self.primary(states, layout)
        return layout.join([route(*block, self.projection, self.rounds)[0] for block in blocks])
