"""Words of normalised posts, for the models that count them."""

import re
from collections import Counter
from collections.abc import Iterable

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Chinese: a word per sign
_WORD = re.compile(rf"[{_UNSPACED}!?]|[#@]?[^\W{_UNSPACED}]+(?:'\w+)?")


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def commonest(texts: Iterable[str], limit: int | None = 5000, min_count: int = 1) -> list[str]:
    """Words from the most to the least frequent; ties go by spelling."""
    counts = Counter(word for text in texts for word in words(text))
    ranked = sorted((-count, word) for word, count in counts.items() if count >= min_count)
    return [word for _, word in ranked[:limit]]
