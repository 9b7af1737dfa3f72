"""Groups of near-duplicate posts, in time nearly linear in their number (MinHash)."""

import re
import zlib
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from irdnet.files import digest

THRESHOLD = 0.6  # the Jaccard similarity of two posts' sets of five-character pieces
_BANDS, _ROWS = 24, 3  # a pair at the threshold is compared with probability 0.997
_NOISE = re.compile(r"https?://\S+|\b(?:http)?url\b|^rt\b|@\w+|\W")


def wording(text: str) -> str:
    """A post without its case, links, @-names and punctuation."""
    return " ".join(_NOISE.sub(" ", text.lower()).split()) or text


def near_duplicate_groups(texts: Iterable[str]) -> dict[str, str]:
    """A group name per text. Chains of similar posts form one group, whatever their order."""
    plain = {text: wording(text) for text in texts}
    distinct = sorted(set(plain.values()))
    pieces = [
        {zlib.crc32(text[i : i + 5].encode()) for i in range(max(len(text) - 4, 1))}
        for text in distinct
    ]
    sizes = np.array([len(piece) for piece in pieces])
    values = np.fromiter((value for piece in pieces for value in piece), np.uint64)
    starts, odd = np.cumsum(sizes) - sizes, np.random.RandomState(0)

    candidates = set()
    for _ in range(_BANDS):
        key = np.zeros(len(distinct), np.uint64)
        for a, b in odd.randint(2**63, size=(_ROWS, 2), dtype=np.uint64) * 2 + 1:
            key = key * b + np.minimum.reduceat(values * a + b, starts)
        order = np.argsort(key, kind="stable")
        for gap in (1, 2):  # neighbours in a bucket, so that a large bucket stays linear
            same = key[order[gap:]] == key[order[:-gap]]
            candidates |= set(
                zip(order[gap:][same].tolist(), order[:-gap][same].tolist(), strict=True)
            )
    links = [
        (i, j)
        for i, j in candidates
        if (shared := len(pieces[i] & pieces[j]))
        >= THRESHOLD * (len(pieces[i]) + len(pieces[j]) - shared)
    ]
    ends = np.array(links, dtype=int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), shape=(len(distinct),) * 2)
    components = connected_components(graph, directed=False)[1]
    firsts = np.unique(components, return_index=True)[1]
    names = [f"like-{digest(distinct[first])}" for first in firsts]
    group = {text: names[c] for text, c in zip(distinct, components, strict=True)}
    return {text: group[words] for text, words in plain.items()}
