"""A labelled data set as the study sees it, with or without its text at hand."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from irdnet.data.demo import demo_rewrites
from irdnet.data.duplicates import near_duplicate_groups
from irdnet.data.folds import FOLDS, Entry, Partition, entries, partition
from irdnet.data.sources import NAMED, Data, read
from irdnet.data.thread import Thread, fingerprint
from irdnet.errors import IrdnetError
from irdnet.features.normalize import normalize
from irdnet.features.rewrites import Rewrites
from irdnet.files import home


@dataclass(frozen=True)
class Listing:
    """What the manifest knows of a corpus: enough for keys and statistics."""

    fingerprint: str
    rewrites: str | None
    entries: list[Entry]


@dataclass
class Corpus:
    data: Data
    columns: Mapping[str, str] | None = None
    rewrites_file: Path | None = None
    listing: Listing | None = field(default=None, repr=False)
    _partitions: dict[tuple[Any, ...], Partition] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        if not isinstance(self.data, str | Path):
            return "threads"
        name = Path(self.data).name
        # A user's own folder is not the benchmark, and must not inherit its published figures.
        return f"own-{name}" if name in NAMED and self.data != name else name

    @cached_property
    def threads(self) -> list[Thread]:
        """Where a thread has no event, its group of near-duplicate source posts stands in."""
        threads = read(self.data, self.columns)
        for id_, count in Counter(thread.id for thread in threads).most_common(1):
            if count > 1:
                raise IrdnetError(f"{self.name}: {count} threads have the id {id_}.")
        for thread in threads:
            if thread.label is None:
                raise IrdnetError(
                    f"{self.name}: thread {thread.id} has no label. If the labels' column has "
                    "another name, give it with --column label=NAME."
                )
        if len({thread.label for thread in threads}) < 2:
            raise IrdnetError(f"{self.name} needs two or more different labels.")
        if any(thread.event is None for thread in threads):
            groups = self.near_duplicates = near_duplicate_groups(t.source.text for t in threads)
            threads = [t if t.event else replace(t, event=groups[t.source.text]) for t in threads]
        if self.listing and fingerprint(threads) != self.listing.fingerprint:
            raise IrdnetError(
                f"This copy of {self.name} differs from the one that the records were made on. "
                "Give its path as the data, to study it as a corpus of its own."
            )
        return threads

    @cached_property
    def near_duplicates(self) -> dict[str, str]:
        """The group of each source text."""
        return near_duplicate_groups(thread.source.text for thread in self.threads)

    @cached_property
    def fingerprint(self) -> str:
        return self.listing.fingerprint if self.listing else fingerprint(self.threads)

    @cached_property
    def entries(self) -> list[Entry]:
        return self.listing.entries if self.listing else entries(self.threads)

    def partition(self, spec: Mapping[str, Any]) -> Partition:
        """The threads of a run, given its spec's fields."""
        where = tuple(spec[name] for name in ("split", "fold", "fold_seed", "train_folds"))
        if where not in self._partitions:
            self._partitions[where] = partition(self.entries, *where)
        return self._partitions[where]

    @property
    def labels(self) -> list[str]:
        return sorted({entry.label for entry in self.entries})

    @property
    def timed(self) -> bool:
        return all(entry.time is not None for entry in self.entries)

    @property
    def unseen_split(self) -> str:
        """The split that holds out whole events: ten folds of them, or one at a time."""
        return "event" if len({e.event for e in self.entries}) >= FOLDS else "leave-one-out"

    @cached_property
    def sources(self) -> set[str]:
        return {normalize(thread.source.text) for thread in self.threads}

    @cached_property
    def rewrites(self) -> Rewrites:
        """The user's own, else the committed ones, else new ones from the chat model."""
        if self.rewrites_file:
            given = Rewrites.read(self.rewrites_file)
            if missing := given.lacks(self.sources):
                raise IrdnetError(
                    f"{self.rewrites_file} lacks {len(missing)} source post(s), such as "
                    f"{min(missing)[:60]!r}. Write [null, null] for a post without rewrites."
                )
            return given
        if self.data == "demo":
            return Rewrites.of({text: demo_rewrites(text) for text in self.sources})
        if (path := home() / "results" / "rewrites.json").exists():
            committed = Rewrites.read(path)
            if not committed.lacks(self.sources):
                return committed
        from irdnet.features.paraphrase import Paraphraser

        return Paraphraser()(self.sources)

    @cached_property
    def rewrites_fingerprint(self) -> str:
        if self.listing and self.listing.rewrites and not self.rewrites_file:
            return self.listing.rewrites
        return self.rewrites.fingerprint(self.sources)
