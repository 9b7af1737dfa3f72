"""Two rewrites of each source post: what counts as one, and the file that keeps them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from irdnet.errors import IrdnetError
from irdnet.features.normalize import normalize
from irdnet.files import digest, write_atomic

type Pair = Sequence[str | None]  # None: no attempt was acceptable, and the view is the post itself

_PLACEHOLDER = re.compile(r"HTTPURL|(?<!\S):[^\s:]+:(?!\S)")


def split_placeholders(post: str) -> tuple[str, list[str]]:
    """A post's wording, and the links and emoji that a rewrite carries over untouched."""
    return " ".join(_PLACEHOLDER.sub("", post).split()), _PLACEHOLDER.findall(post)


def word_overlap(a: str, b: str) -> float:
    """The share of words that two texts have in common and in the same order."""
    return SequenceMatcher(None, re.findall(r"\w+", a), re.findall(r"\w+", b), False).ratio()


def is_copy(post: str, rewrite: str) -> bool:
    longest = SequenceMatcher(None, post, rewrite, False).find_longest_match().size
    return word_overlap(post, rewrite) > 0.85 or longest >= 50 or post in rewrite


def strays(post: str, rewrite: str) -> bool:
    """Whether a rewrite shares little spelling with its post, rambles, or invents a number."""
    a, b = ({text[i : i + 3] for i in range(len(text) - 2)} for text in (post, rewrite))
    invented = set(re.findall(r"\d+|@USER", rewrite)) - set(re.findall(r"\d+|@USER", post))
    rambles = len(rewrite) > 1.25 * len(post) + 10
    return 2 * len(a & b) <= 0.4 * (len(a) + len(b)) or rambles or bool(invented)


@dataclass(frozen=True)
class Rewrites:
    """Pairs by the hash of the normalised post, so that the posts themselves are not kept."""

    pairs: Mapping[str, Pair]
    origin: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, pairs: Mapping[str, Pair], **origin: Any) -> Rewrites:
        """From posts and their rewrites, as raw text."""
        hashed = {
            digest(normalize(post)): [normalize(text) if text else None for text in pair]
            for post, pair in pairs.items()
        }
        return cls(hashed, origin)

    @classmethod
    def read(cls, path: Path) -> Rewrites:
        """A file that ``write`` made, or a JSON object of ``"post": ["rewrite", "rewrite"]``."""
        try:
            content = json.loads(path.read_bytes())
            ours = isinstance(content.get("origin"), dict)
            pairs = content["pairs"] if ours else content
            for post, pair in pairs.items():
                texts = isinstance(pair, list) and all(isinstance(t, str | None) for t in pair)
                if not texts or len(pair) != 2:
                    raise ValueError(f"{post[:40]!r} needs a list of two rewrites")
        except (OSError, ValueError, KeyError, AttributeError) as error:
            raise IrdnetError(f"{path} is not a file of rewrites: {error}.") from error
        return cls(pairs, content["origin"]) if ours else cls.of(pairs, file=path.name)

    def write(self, path: Path) -> None:
        content = {"origin": self.origin, "pairs": dict(sorted(self.pairs.items()))}
        write_atomic(path, json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n")

    def lacks(self, posts: Iterable[str]) -> set[str]:
        return {post for post in posts if digest(post) not in self.pairs}

    def views(self, post: str) -> tuple[str, str, str]:
        """The normalised post and its two rewrites."""
        first, second = self.pairs[digest(post)]
        return post, first or post, second or post

    def fingerprint(self, posts: Iterable[str]) -> str:
        return digest(sorted(self.views(post) for post in set(posts)))
