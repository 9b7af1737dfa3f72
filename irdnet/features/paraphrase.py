"""Rewriting source posts with an open chat model, in place of the paper's ChatGPT."""

import json
import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from irdnet.device import Hardware
from irdnet.features import pretrained
from irdnet.features.batches import length_batches
from irdnet.features.cache import TextCache
from irdnet.features.generate import ATTENTION, Continuer
from irdnet.features.int8 import quantize
from irdnet.features.normalize import normalize
from irdnet.features.rewrites import Rewrites, is_copy, split_placeholders, strays
from irdnet.progress import progress

CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
INSTRUCTION = (
    "Rewrite each post in different words and a different order. "
    "Keep its meaning, names and numbers. Add nothing and do not answer it."
)
EXAMPLES = (  # invented for this prompt
    (
        "breaking: river bursts its banks in the old town, 3 streets closed #flood",
        "just in: 3 streets are shut after the old town's river overflowed #flood",
    ),
    (
        "is it true that the city zoo is giving away its penguins?",
        "is the city zoo really handing out penguins for free?",
    ),
    (
        "officials say no one was hurt when a crane fell on the harbour bridge",
        "a crane collapsed onto the harbour bridge but nobody was injured, officials said",
    ),
    (
        "wow, this bakery sells a cake that costs more than my car",
        "wow, my car is cheaper than a cake from this bakery",
    ),
)
SAMPLING = {
    "temperature": 0.5,
    "top_k": 10,
    "attempts": 3,
    # After this many words copied in a row, the post's next word loses this much log-probability.
    # That sways a choice between synonyms, and is too little to dislodge a name.
    "copied_run": 2,
    "copy_penalty": 5,
}
MAX_POST_TOKENS = 96


def prompt_parts(tokenizer: Any) -> list[str]:
    """The prompt's text before and after the post."""
    turns = [{"role": "system", "content": INSTRUCTION}]
    for post, rewrite in EXAMPLES:
        turns += [{"role": "user", "content": post}, {"role": "assistant", "content": rewrite}]
    turns.append({"role": "user", "content": "\0"})
    return tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True).split(
        "\0"
    )


class Paraphraser:
    """Every attempt is cached as it finishes, so an interrupted job resumes where it stopped."""

    def __init__(self, model: str = CHAT_MODEL, seed: int = 0) -> None:
        self.origin: dict[str, Any] = {
            "model": pretrained.pin(model),
            "instruction": INSTRUCTION,
            "examples": EXAMPLES,
            "seed": seed,
            **SAMPLING,
        }
        self._cache = TextCache("rewrites", self.origin)

    def __call__(self, posts: Iterable[str]) -> Rewrites:
        """Two different rewrites of each normalised post; copies and strays are tried again."""
        parts = {post: split_placeholders(post) for post in posts}
        kept: dict[str, list[str]] = {wording: [] for wording, _ in parts.values()}
        for attempt in range(int(SAMPLING["attempts"])):
            needs = {text: 2 - len(done) for text, done in kept.items() if text and len(done) < 2}
            for wording, drafts in self._drafts(needs, attempt).items():
                for draft in map(normalize, drafts):
                    if not (
                        draft in kept[wording] or is_copy(wording, draft) or strays(wording, draft)
                    ):
                        kept[wording].append(draft)
        pairs = {
            post: [*(" ".join([text, *placeholders]) for text in kept[wording]), None, None][:2]
            for post, (wording, placeholders) in parts.items()
        }
        return Rewrites.of(pairs, **self.origin)

    def _drafts(self, needs: dict[str, int], attempt: int) -> dict[str, list[str]]:
        keys = {text: f"{attempt} {count} {text}" for text, count in needs.items()}
        cached = self._cache.get(keys.values())
        if missing := sorted(text for text in needs if keys[text] not in cached):
            prompts = {text: self._prompt(text) for text in missing}
            with progress(f"rewriting, attempt {attempt + 1}", len(missing), "post") as bar:
                for batch in length_batches(prompts, 2048):
                    drafts = self.sample(batch, [needs[text] for text in batch], attempt)
                    self._cache.put({keys[t]: json.dumps(drafts[t]).encode() for t in batch})
                    bar.update(len(batch))
            cached = self._cache.get(keys.values())
        return {text: json.loads(cached[key]) for text, key in keys.items()}

    def sample(
        self, texts: Sequence[str], counts: Sequence[int], attempt: int
    ) -> dict[str, list[str]]:
        """Unchecked rewrites of texts whose prompts are equally long."""
        tokenizer, continuer, _ = self._loaded
        rows = [row for row, count in enumerate(counts) for _ in range(count)]
        dice = [
            random.Random(f"{self.origin['seed']} {attempt} {number} {text}")
            for text, count in zip(texts, counts, strict=True)
            for number in range(count)
        ]

        def choose(entry: int, written: list[int], logits: Tensor) -> int | None:
            scores, tokens = (logits / SAMPLING["temperature"]).topk(int(SAMPLING["top_k"]))
            words = tokenizer.decode(written).lower().split()
            pieces = [tokenizer.decode([token]) for token in tokens.tolist()]
            copying = [_goes_on_copying(texts[rows[entry]], words, piece) for piece in pieces]
            scores -= SAMPLING["copy_penalty"] * torch.tensor(copying)
            token = dice[entry].choices(tokens.tolist(), scores.softmax(0).tolist())[0]
            return None if token == tokenizer.eos_token_id else token

        prompts = [self._prompt(text) for text in texts]
        drafts: dict[str, list[str]] = {text: [] for text in texts}
        for row, tokens in zip(
            rows, continuer(prompts, rows, choose, len(prompts[0]) + 6), strict=True
        ):
            if tokens:
                drafts[texts[row]].append(tokenizer.decode(tokens, skip_special_tokens=True))
        return drafts

    def _prompt(self, text: str) -> list[int]:
        tokenizer, _, ending = self._loaded
        ids = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        return ids[:MAX_POST_TOKENS] + ending

    @cached_property
    def _loaded(self) -> tuple[Any, Continuer, list[int]]:
        hardware = Hardware.detect()
        tokenizer = pretrained.load_tokenizer(self.origin["model"])
        model = pretrained.load_model(
            self.origin["model"],
            "AutoModelForCausalLM",
            dtype=hardware.dtype,
            attn_implementation=ATTENTION,
        )
        if hardware == Hardware(torch.device("cpu"), torch.float32):
            quantize(model)
        prefix, ending = (
            tokenizer.encode(part, add_special_tokens=False) for part in prompt_parts(tokenizer)
        )
        return tokenizer, Continuer(model.to(hardware.device), prefix), ending


def _goes_on_copying(post: str, words: list[str], piece: str) -> bool:
    """Whether ``piece`` starts a word that lengthens an already long run copied from the post."""
    run = int(SAMPLING["copied_run"])
    copied = " ".join(words[-run:]) + piece.lower()
    return len(words) >= run and piece.startswith(" ") and copied in post.lower()
