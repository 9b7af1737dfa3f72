"""The command line as a user meets it, start-up included."""

import csv
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Row, empty_cache
from irdnet.study.study import Study

IRDNET = str(Path(sys.executable).with_name("irdnet"))
LINES = {  # each command, and what it runs
    "audit posts.csv": "",
    "train posts.csv --model tfidf --out tfidf-{size}": "tfidf",
    "predict tfidf-{size} posts.csv": "tfidf",
    "compare posts.csv --models tfidf,majority --folds 1": "tfidf and majority, one fold",
    "explain irdnet posts.csv --out {size}.html": "IRDNet on the demo's encoder, at most 200",
}


def _run(*command: str, folder: str | None = None) -> tuple[float, int]:
    """Seconds, and a bound on the peak memory in MB: a child starts from its parent's figure."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss >> (10 if sys.platform == "linux" else 20)


def startup() -> Iterator[Row]:
    for task, command in (
        ("irdnet --help", (IRDNET, "--help")),
        ("import irdnet", (sys.executable, "-c", "import irdnet")),
    ):
        yield Row(task, min(_run(*command)[0] for _ in range(3)))


def commands() -> Iterator[Row]:
    """A thread per row: made-up posts from the halves of real ones, with the first's label."""
    threads, rng = Study("reference").corpus("twitter15").threads, random.Random(0)
    posts = [(post.text.split(), thread.label) for thread in threads for post in thread.posts]
    with TemporaryDirectory() as folder, empty_cache():
        _run(IRDNET, "train", "demo", "--out", "irdnet", folder=folder)
        for size in (100, 100_000):
            with Path(folder, "posts.csv").open("w", encoding="utf-8", newline="") as file:
                rows = [
                    (" ".join(a[: len(a) // 2] + b[len(b) // 2 :]), label)
                    for (a, label), (b, _) in (rng.sample(posts, 2) for _ in range(size))
                ]
                csv.writer(file).writerows([("text", "label"), *rows])
            for line, runs in LINES.items():
                words = line.format(size=size).split()
                seconds, peak = _run(IRDNET, *words, folder=folder)
                note = "; ".join(
                    filter(None, [f"{size:,} threads", runs, f"under {peak + 1:,} MB"])
                )
                yield Row(f"{words[0]}-{size}", seconds, note=note)
