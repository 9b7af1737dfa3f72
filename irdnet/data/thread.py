"""The one data type: a source post and its replies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from irdnet.errors import IrdnetError
from irdnet.files import digest


@dataclass(frozen=True, slots=True)
class Post:
    """``parent`` is a position in the thread (0, the source, by default); ``time`` is Unix time."""

    text: str
    parent: int = 0
    time: float | None = None


def first_unrooted(posts: Sequence[Post]) -> int | None:
    """The first post whose parents run into a cycle or out of the thread."""
    rooted = {0}
    for start in range(1, len(posts)):
        path, at = set(), start
        while at not in rooted:
            if at in path or not 0 <= at < len(posts):
                return start
            path.add(at)
            at = posts[at].parent
        rooted |= path
    return None


@dataclass(frozen=True, slots=True)
class Thread:
    """``posts[0]`` is the source; the replies follow in the order in which models read them."""

    id: str
    posts: tuple[Post, ...]
    label: str | None = None
    event: str | None = None

    def __post_init__(self) -> None:
        if not self.posts:
            raise IrdnetError(f"Thread {self.id} has no source post.")
        if (lost := first_unrooted(self.posts)) is not None:
            raise IrdnetError(f"Thread {self.id}: post {lost} does not lead to the source.")

    @property
    def source(self) -> Post:
        return self.posts[0]

    @property
    def replies(self) -> tuple[Post, ...]:
        return self.posts[1:]

    def first(self, replies: int) -> Thread:
        """Keep the first replies. One whose parent is cut answers the source."""
        if len(self.posts) <= replies + 1:
            return self
        kept = self.posts[: replies + 1]
        posts = tuple(p if p.parent <= replies else replace(p, parent=0) for p in kept)
        return replace(self, posts=posts)

    def within(self, hours: float) -> Thread:
        """The thread as it stood some hours after the source. Replies must be in time order."""
        end = source_times([self])[0] + 3600 * hours
        return self.first(sum(p.time is not None and p.time <= end for p in self.replies))

    def unlabelled(self) -> Thread:
        """The thread as a detector meets it at test time."""
        return Thread(self.id, self.posts)


def fingerprint(threads: Iterable[Thread]) -> str:
    """A hash of everything in the threads, whatever their order."""
    return digest(
        sorted(
            digest([t.id, t.label, t.event, [(p.text, p.parent, p.time) for p in t.posts]])
            for t in threads
        )
    )


def source_times(threads: Iterable[Thread]) -> list[float]:
    times = []
    for thread in threads:
        if thread.source.time is None:
            raise IrdnetError(f"This needs posting times, and thread {thread.id} has none.")
        times.append(thread.source.time)
    return times
