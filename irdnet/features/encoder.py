"""A frozen Hugging Face encoder, which reads each distinct post once."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from irdnet.device import Hardware
from irdnet.errors import IrdnetError
from irdnet.features import pretrained
from irdnet.features.batches import length_batches
from irdnet.features.cache import TextCache
from irdnet.progress import progress

MAX_TOKENS = 128  # BERTweet-base has no more positions


class Encoder:
    """Vectors of normalised posts, as float16. The model loads only when the cache lacks one."""

    def __init__(self, model: str) -> None:
        self.pinned = pretrained.pin(model)
        identity = [*self.pinned.rsplit("@", 1), MAX_TOKENS]
        self._tokens = TextCache("encoder", [*identity, "tokens"])
        self._means = TextCache("encoder", [*identity, "mean"])

    def encode(
        self, tokens: Iterable[str] = (), means: Iterable[str] = ()
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """By text: a vector per token for ``tokens``, and their mean for both groups."""
        detailed = set(tokens)
        wanted = detailed | set(means)
        rows, pooled = self._tokens.get(detailed), self._means.get(wanted)
        if missing := (detailed - rows.keys()) | (wanted - pooled.keys()):
            self._fill(sorted(missing), detailed)
            rows, pooled = self._tokens.get(detailed), self._means.get(wanted)
        vectors = {text: np.frombuffer(raw, np.float16) for text, raw in pooled.items()}
        return {
            text: np.frombuffer(raw, np.float16).reshape(-1, len(vectors[text]))
            for text, raw in rows.items()
        }, vectors

    def pieces(self, text: str) -> list[str]:
        """The stretch of text behind each token vector; empty for start and end marks."""
        tokenizer = self._tokenizer
        ids = self._ids([text])[text]
        so_far = [tokenizer.decode(ids[:n], skip_special_tokens=True) for n in range(len(ids) + 1)]
        # A character that spans several tokens decodes as a replacement mark until its last one.
        ends = [len(part.rstrip("\ufffd")) for part in so_far]
        return [so_far[-1][start:end] for start, end in pairwise(ends)]

    @cached_property
    def _tokenizer(self) -> Any:
        return pretrained.load_tokenizer(self.pinned)

    @cached_property
    def _model(self) -> Any:
        hardware = Hardware.detect()
        model = pretrained.load_model(self.pinned, dtype=hardware.dtype)
        if model.config.is_encoder_decoder:
            model = model.get_encoder()
        return model.to(hardware.device)

    def _ids(self, texts: list[str]) -> dict[str, list[int]]:
        tokenizer = self._tokenizer
        ids = tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        # A tokenizer without start and end marks gives an empty post no token at all.
        return {t: row or tokenizer(".")["input_ids"] for t, row in zip(texts, ids, strict=True)}

    @torch.inference_mode()
    def _fill(self, texts: list[str], detailed: set[str]) -> None:
        model, ids = self._model, self._ids(texts)
        budget = 16384 if model.device.type == "cuda" else 1024
        with progress("encoding", sum(map(len, ids.values())), "token") as bar:
            for batch in length_batches(ids, budget, slack=0.15):
                lengths = [len(ids[text]) for text in batch]
                inputs = pad_sequence([torch.tensor(ids[text]) for text in batch], batch_first=True)
                mask = torch.arange(inputs.shape[1]) < torch.tensor(lengths)[:, None]
                output = model(
                    input_ids=inputs.to(model.device), attention_mask=mask.long().to(model.device)
                )
                states = output.last_hidden_state.float().cpu()
                if not states[mask].half().isfinite().all():
                    raise IrdnetError(f"{self.pinned} gives values too large for float16.")
                rows = dict(zip(batch, states[mask].split(lengths), strict=True))
                self._tokens.put({t: _packed(row) for t, row in rows.items() if t in detailed})
                self._means.put({t: _packed(row.mean(0)) for t, row in rows.items()})
                bar.update(sum(lengths))


def _packed(values: torch.Tensor) -> bytes:
    return values.half().numpy().tobytes()
