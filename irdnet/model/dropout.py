"""Dropout with four decisions from each random draw, since on a CPU the draws are slow."""

import torch
from torch import Tensor


def drop_out(x: Tensor, rate: float, training: bool) -> Tensor:
    if not (training and rate):
        return x
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64, device=x.device)
    uniform = draws.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
    threshold = min(round((rate - 0.5) * 2**16), 2**15 - 1)
    return x * torch.ge(uniform, threshold, out=x.new_empty(x.shape)).div_(1 - rate)
