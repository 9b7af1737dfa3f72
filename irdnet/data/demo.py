"""A small synthetic corpus, for trying things offline. No person wrote or labelled it."""

import random

from irdnet.data.thread import Post, Thread

_CUES = {
    "false": ("shocking secret", "they hide", "hoax fake debunked wrong"),
    "non-rumor": ("our guide", "today we show", "thanks lovely great useful"),
    "true": ("officials confirm", "police report", "confirmed witnessed sad official"),
    "unverified": ("sources claim", "some say", "source proof really unclear"),
}
_SUBJECTS = "mayor bakery ferry museum airline zoo harbour stadium library farmer".split()
_ACTIONS = "closes floods moves wins burns opens".split()
_PLACES = "north south east west valley island coast centre".split()
_FILLER = "wow well people this news again now here look what".split()
WORDS = sorted(
    {*" ".join(" ".join(cues) for cues in _CUES.values()).split(), "the", "in"}
    | {*_SUBJECTS, *_ACTIONS, *_PLACES, *_FILLER}
)


def demo_threads(size: int = 200, seed: int = 0) -> list[Thread]:
    """Threads in events of four. Cue words give the label, and one cue in seven misleads."""
    rng = random.Random(seed)
    labels = list(_CUES)

    def pick(options: list[str] | tuple[str, ...]) -> str:
        return options[int(rng.random() * len(options))]  # random() alone is stable over versions

    def cues(label: str) -> tuple[str, ...]:
        return _CUES[label if rng.random() > 1 / 7 else pick(labels)]

    threads = []
    for number in range(size):
        event = number // 4
        label = labels[event % len(labels)]
        start = 1.5e9 + event * 86400 + number * 60
        story = f"the {_SUBJECTS[event % 10]} {_ACTIONS[event // 10 % 6]} in the {pick(_PLACES)}"
        posts = [Post(f"{pick(cues(label)[:2])} {story} {pick(_FILLER)}", time=start)]
        for reply in range(int(rng.random() * 7)):
            text = f"@user {pick(_FILLER)} {pick(cues(label)[2].split())} {pick(_FILLER)}"
            posts.append(Post(text, int(rng.random() * len(posts)), start + 600 * 2**reply))
        threads.append(Thread(f"demo-{number:03}", tuple(posts), label, f"event-{event}"))
    return threads


def demo_rewrites(text: str) -> tuple[str, str]:
    """Two reorderings of a post, in place of a chat model's rewrites."""
    words = text.split()
    return " ".join(words[2:] + words[:2]), " ".join(words[-1:] + words[:-1])
