"""Named entities of posts, from a Hugging Face token classifier, cached by text."""

import json
import re
from collections.abc import Iterable

from irdnet.device import Hardware
from irdnet.features import pretrained
from irdnet.features.cache import TextCache

_PLACEHOLDERS = re.compile(r"HTTPURL|@USER|#")


def entities(texts: Iterable[str], model: str) -> dict[str, list[str]]:
    """Each normalised post's entities, in lower case. ``demo`` takes the word after "the"."""
    distinct = sorted(set(texts))
    if model == "demo":
        return {text: sorted(set(re.findall(r"\bthe (\w+)", text))) for text in distinct}
    pinned = pretrained.pin(model)
    cache = TextCache("entities", pinned)
    if missing := sorted(set(distinct) - cache.get(distinct).keys(), key=len):
        from transformers import pipeline

        tag = pipeline(
            "token-classification",
            model=pretrained.load_model(pinned, "AutoModelForTokenClassification"),
            tokenizer=pretrained.load_tokenizer(pinned),
            aggregation_strategy="first",
            device=Hardware.detect().device,
        )
        for start in range(0, len(missing), 32):
            batch = missing[start : start + 32]
            shown = [_PLACEHOLDERS.sub("", text)[:500].strip() or "." for text in batch]
            found = {
                text: sorted({seen[span["start"] : span["end"]] for span in spans})
                for text, seen, spans in zip(batch, shown, tag(shown, batch_size=32), strict=True)
            }
            cache.put({text: json.dumps(names).encode() for text, names in found.items()})
    return {text: json.loads(raw) for text, raw in cache.get(distinct).items()}
