"""The command line as a user meets it, start-up included."""

import csv
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Row, timed
from irdnet.study.study import Study

IRDNET = str(Path(sys.executable).with_name("irdnet"))


def _seconds(*command: str, folder: str | None = None) -> float:
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def startup() -> Iterator[Row]:
    for task, command in (
        ("irdnet --help", (IRDNET, "--help")),
        ("import irdnet", (sys.executable, "-c", "import irdnet")),
    ):
        yield Row(task, min(_seconds(*command) for _ in range(3)))


def commands() -> Iterator[Row]:
    """A thread per row: made-up posts from the halves of real ones, with the first's label."""
    threads, rng = Study("reference").corpus("twitter15").threads, random.Random(0)
    posts = [(post.text.split(), thread.label) for thread in threads for post in thread.posts]
    for size in (100, 100_000):
        with TemporaryDirectory() as folder:
            with Path(folder, "posts.csv").open("w", encoding="utf-8", newline="") as file:
                rows = [
                    (" ".join(a[: len(a) // 2] + b[len(b) // 2 :]), label)
                    for (a, label), (b, _) in (rng.sample(posts, 2) for _ in range(size))
                ]
                csv.writer(file).writerows([("text", "label"), *rows])
            for line in (
                "audit posts.csv",
                "train posts.csv --model tfidf",
                "predict model posts.csv",
            ):
                seconds = _seconds(IRDNET, *line.split(), folder=folder)
                name = line.split()[0]
                yield Row(
                    f"{name}-{size}",
                    seconds,
                    note=f"{size:,} threads" + ", tfidf" * (name != "audit"),
                )
