"""A row of the benchmark table, and the clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import torch


class Row(NamedTuple):
    task: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float = float("nan")
    note: str = ""


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


@contextmanager
def empty_cache() -> Iterator[None]:
    with TemporaryDirectory() as folder, mock.patch.dict("os.environ", IRDNET_CACHE=folder):
        yield
