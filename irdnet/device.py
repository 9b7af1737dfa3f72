"""Where, and in what precision, tensors are computed. Neither is part of a run's key."""

import os
from dataclasses import dataclass

import torch

from irdnet.errors import IrdnetError
from irdnet.machine import bound_kernel_caches, processor


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def detect(cls) -> Hardware:
        """CUDA when present, and bfloat16 where it is native; ``IRDNET_PRECISION`` overrides."""
        bound_kernel_caches()
        cuda = torch.cuda.is_available()
        if cuda:
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        precision = os.environ.get("IRDNET_PRECISION") or ("bfloat16" if native else "float32")
        if precision not in ("bfloat16", "float32"):
            raise IrdnetError(f"IRDNET_PRECISION must be bfloat16 or float32, not {precision!r}.")
        return cls(torch.device("cuda" if cuda else "cpu"), getattr(torch, precision))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        threads = torch.get_num_threads()
        vectors = torch.backends.cpu.get_cpu_capability()
        return f"{processor()} ({vectors}), {threads} thread{'s' * (threads > 1)}"
