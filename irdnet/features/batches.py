"""Batches that need no padding."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key")


def equal_length_batches(tokens: Mapping[Key, Sequence[int]], budget: int) -> Iterator[list[Key]]:
    """Keys whose token lists are equally long, in groups of about ``budget`` tokens."""
    by_length = defaultdict(list)
    for key, ids in tokens.items():
        by_length[len(ids)].append(key)
    for length, keys in sorted(by_length.items()):
        size = max(1, budget // length)
        for start in range(0, len(keys), size):
            yield keys[start : start + size]
