"""One form for every post, with the placeholders that BERTweet was trained on."""

import html
import re
from dataclasses import replace
from functools import cache, lru_cache

from irdnet.data.thread import Thread

VERSION = 1  # in every run's key: raise it when the output for any text changes
MAX_REPLIES = 32

_LINK = re.compile(r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)\S+|\$URL\$|\b(?:HTTP)?URL\b")
_MENTION = re.compile(r"(?<!\w)@\w+")
_REPEAT = re.compile(r"(?<!\S)(@USER|HTTPURL|:[^\s:]+:)(?: \1)+(?!\S)")


@cache
def _characters() -> dict[int, str]:
    import emoji  # pinned at 0.6, whose names BERTweet learnt

    names = {ord(c): f" {name} " for c, name in emoji.UNICODE_EMOJI.items() if len(c) == 1}
    marks = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2026": "..."}
    return names | str.maketrans(marks | {"\ufe0f": ""})


@lru_cache(maxsize=1 << 16)  # every run and every cut of a thread asks again
def normalize(text: str) -> str:
    """Lower-case a post, and replace links, @-names and emoji; a run of one of those counts once.

    The benchmarks' source posts survive only in lower case, so all text is brought to that form.
    """
    parts = _LINK.split(html.unescape(text))
    text = " HTTPURL ".join(_MENTION.sub("@USER", part.lower()) for part in parts)
    if not text.isascii():
        text = text.translate(_characters())
    return _REPEAT.sub(r"\1", " ".join(text.split()))


def mentions(text: str) -> list[str]:
    """The @-names that normalising hides."""
    return _MENTION.findall(text.lower())


def prepare(thread: Thread) -> Thread:
    """The thread as every model sees it: the first replies, normalised."""
    posts = thread.first(MAX_REPLIES).posts
    return replace(thread, posts=tuple(replace(p, text=normalize(p.text)) for p in posts))
