"""Batches that need little or no padding."""

from collections.abc import Iterator, Mapping, Sequence


def length_batches[Key](
    tokens: Mapping[Key, Sequence[int]], budget: int, slack: float = 0
) -> Iterator[list[Key]]:
    """Keys from the shortest token list to the longest, in groups of at most ``budget`` tokens.

    Within a group no list is shorter than the longest by more than the share ``slack``.
    """
    batch: list[Key] = []
    for key in sorted(tokens, key=lambda key: len(tokens[key])):
        length = len(tokens[key])
        if batch and (
            (len(batch) + 1) * length > budget or len(tokens[batch[0]]) < (1 - slack) * length
        ):
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch
