"""Which threads train, validate and test. Only the data and a seed decide that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from irdnet.data.thread import Thread
from irdnet.errors import IrdnetError
from irdnet.files import digest

FOLDS = 10
SPLITS = ("random", "event", "time", "leave-one-out")


class Entry(NamedTuple):
    """All that splits and statistics need to know about a thread."""

    id: str
    label: str
    event: str
    time: float | None


class Partition(NamedTuple):
    """Each part is sorted by id, which is also the order of a record's rows."""

    train: list[Entry]
    validation: list[Entry]
    test: list[Entry]


def entries(threads: Iterable[Thread]) -> list[Entry]:
    return sorted(Entry(t.id, str(t.label), t.event or t.id, t.source.time) for t in threads)


def rotations(rows: Sequence[Entry], split: str) -> int:
    """How many runs the split has."""
    if split not in SPLITS:
        raise IrdnetError(f"There is no split {split!r}. The splits are {', '.join(SPLITS)}.")
    return {"time": 1, "leave-one-out": len({row.event for row in rows})}.get(split, FOLDS)


def assign(rows: Sequence[Entry], split: str, seed: int = 0) -> dict[str, int]:
    """Each thread's fold."""
    if split == "random":
        dealt = sorted(rows, key=lambda row: (row.label, digest([seed, row.id])))
        return {row.id: place % FOLDS for place, row in enumerate(dealt)}
    if split == "time":
        return _by_time(rows)
    events: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        events[row.event][row.label] += 1
    order = sorted(events, key=lambda event: (-events[event].total(), digest([seed, event])))
    folds = _deal([events[event] for event in order]) if split == "event" else range(len(order))
    fold_of = dict(zip(order, folds, strict=True))
    return {row.id: fold_of[row.event] for row in rows}


def _deal(events: list[Counter[str]]) -> list[int]:
    """Each event goes to the fold with the least of its classes, and then to the smallest."""
    loads: list[Counter[str]] = [Counter() for _ in range(FOLDS)]
    folds = []
    for event in events:
        costs = [
            (sum(count * load[label] for label, count in event.items()), load.total())
            for load in loads
        ]
        folds.append(costs.index(min(costs)))
        loads[folds[-1]].update(event)
    return folds


def _by_time(rows: Sequence[Entry]) -> dict[str, int]:
    """In each class the newest 20% test (fold 0), the 10% before validate (1), the rest train."""
    for row in rows:
        if row.time is None:
            raise IrdnetError(f"The time split needs posting times; thread {row.id} has none.")
    sizes, seen, folds = Counter(row.label for row in rows), Counter[str](), {}
    for row in sorted(rows, key=lambda row: (row.time, row.id)):
        tenth = 10 * seen[row.label] // sizes[row.label]
        folds[row.id] = 3 if tenth < 7 else 1 if tenth == 7 else 0
        seen[row.label] += 1
    return folds


def partition(
    rows: Sequence[Entry], split: str, fold: int, seed: int = 0, train_folds: int = 7
) -> Partition:
    """Fold ``fold`` tests, the next two validate, the next ``train_folds`` train; any left test.

    Under ``leave-one-out`` one event tests, and a random fifth of the other threads validates.
    """
    if not 0 <= fold < rotations(rows, split):
        raise IrdnetError(f"The {split} split has folds 0 to {rotations(rows, split) - 1}.")
    if not 1 <= train_folds <= 7:
        raise IrdnetError("train_folds must be between 1 and 7.")
    folds = assign(rows, split, seed)
    if split == "leave-one-out":
        others = assign([row for row in rows if folds[row.id] != fold], "random", seed)
        steps = {id_: 1 if place < 2 else 3 + place % 7 for id_, place in others.items()}
    else:
        steps = {id_: (place - fold) % FOLDS for id_, place in folds.items()}
    parts = Partition([], [], [])
    for row in sorted(rows):
        step = steps.get(row.id, 0)
        parts[1 if step in (1, 2) else 0 if 3 <= step < 3 + train_folds else 2].append(row)
    _require_every_class(rows, parts, f"fold {fold} of the {split} split")
    return parts


def _require_every_class(rows: Sequence[Entry], parts: Partition, where: str) -> None:
    labels = {row.label for row in rows}
    for name, part in (("training", parts.train), ("validation", parts.validation)):
        for label in sorted(labels - {row.label for row in part}):
            members = [row for row in rows if row.label == label]
            raise IrdnetError(
                f"The class {label!r} is too small to split: with {len(members)} thread(s) in "
                f"{len({row.event for row in members})} event(s), the first being thread "
                f"{members[0].id}, it is missing from the {name} set of {where}. "
                f"Give it {FOLDS} or more of each, merge it with another, or choose another split."
            )
    if not parts.test:
        raise IrdnetError(f"There are too few threads or events to test on in {where}.")
