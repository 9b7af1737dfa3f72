"""Sampling from a causal language model when every prompt starts with the same prefix.

``transformers.generate`` would compute that prefix, and store and read its keys, once per row.
Here one copy serves all rows, both samples of a prompt share one reading of it, and a row leaves
the batch when it ends.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

ATTENTION = "irdnet_shared_prefix"  # pass as attn_implementation when loading the model


class Memory:
    """Each layer's keys and values: the prefix's, once, and those of each row's own tokens."""

    def __init__(self, prefix: Memory | None = None, room: int = 0) -> None:
        self.prefix, self.room = prefix, room
        self.layers: dict[int, Tensor] = {}  # 2 x rows x key heads x room x width
        self.length = 0

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows, in this order; a row may repeat."""
        moved = (rows != torch.arange(len(rows), device=rows.device)).nonzero()[:, 0]
        for index, layer in self.layers.items():
            if len(rows) > layer.shape[1]:
                self.layers[index] = layer[:, rows]
            else:
                layer[:, moved, :, : self.length] = layer[:, rows[moved], :, : self.length]
                self.layers[index] = layer[:, : len(rows)]


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: Any, **given: Any
) -> tuple[Tensor, None]:
    memory: Memory = given["memory"]
    rows, groups, new, width = key.shape
    end = memory.length + new
    if module.layer_idx not in memory.layers:
        memory.layers[module.layer_idx] = key.new_empty(2, rows, groups, memory.room, width)
    own = memory.layers[module.layer_idx][..., :end, :]
    own[0, ..., memory.length :, :], own[1, ..., memory.length :, :] = key, value

    query = (query * given["scaling"]).reshape(rows, groups, -1, width)  # heads that share keys
    future = torch.ones(new, end, dtype=torch.bool, device=key.device).triu(memory.length + 1)
    scores = (query @ own[0].mT).masked_fill(future.repeat(query.shape[2] // new, 1), -torch.inf)
    if memory.prefix is None:
        mixed = scores.softmax(-1) @ own[1]
    else:
        keys, values = memory.prefix.layers[module.layer_idx][:, 0]
        weights = torch.cat([scores, torch.einsum("rgqw,gpw->rgqp", query, keys)], -1).softmax(-1)
        mixed = weights[..., :end] @ own[1]
        mixed += torch.einsum("rgqp,gpw->rgqw", weights[..., end:], values)
    return mixed.reshape(rows, -1, new, width).transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attend)


class Continuer:
    """Continues prompts after one fixed prefix."""

    def __init__(self, model: Any, prefix: Sequence[int]) -> None:
        self.model = model
        self.prefix = Memory(room=len(prefix))
        self._advance(torch.tensor([prefix], device=model.device), self.prefix)

    @torch.inference_mode()
    def __call__(
        self,
        prompts: Sequence[Sequence[int]],
        rows: Sequence[int],
        choose: Callable[[int, list[int], Tensor], int | None],
        max_tokens: int,
    ) -> list[list[int] | None]:
        """One continuation per entry of ``rows``, which index prompts of one length.

        ``choose(entry, tokens so far, logits)`` gives the next token, or None to end there.
        An entry that has not ended after ``max_tokens`` comes back as None.
        """
        device = self.model.device
        memory = Memory(self.prefix, room=len(prompts[0]) + max_tokens)
        logits = self._advance(torch.tensor(prompts, device=device), memory)[list(rows)]
        memory.keep(torch.tensor(rows, device=device))
        outputs: list[list[int]] = [[] for _ in rows]
        active = list(range(len(rows)))
        for step in range(max_tokens + 1):
            order = list(range(len(active)))
            for place in reversed(range(len(active))):
                token = choose(active[place], outputs[active[place]], logits[place])
                if token is None:  # the last row takes its place, so that little memory moves
                    order[place] = order[-1]
                    order.pop()
                else:
                    outputs[active[place]].append(token)
            active = [active[place] for place in order]
            if not active or step == max_tokens:
                break
            memory.keep(torch.tensor(order, device=device))
            last = torch.tensor([outputs[entry][-1:] for entry in active], device=device)
            logits = self._advance(last, memory)
        return [None if entry in active else tokens for entry, tokens in enumerate(outputs)]

    @torch.inference_mode()
    def _advance(self, tokens: Tensor, memory: Memory) -> Tensor:
        start = memory.length + (memory.prefix.length if memory.prefix else 0)
        positions = torch.arange(start, start + tokens.shape[1], device=tokens.device)
        output = self.model(
            tokens, position_ids=positions[None], use_cache=False, logits_to_keep=1, memory=memory
        )
        memory.length += tokens.shape[1]
        return output.logits[:, -1].float().cpu()
