"""Training a list of runs: in this process, in a pool of processes, or through SLURM."""

import multiprocessing
import os
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from filelock import FileLock, Timeout

from irdnet.detectors.registry import lookup
from irdnet.errors import IrdnetError
from irdnet.files import cache_dir, digest
from irdnet.machine import cores
from irdnet.progress import progress
from irdnet.study.corpus import Corpus
from irdnet.study.evaluate import evaluate, warm
from irdnet.study.saved import TrainedModel
from irdnet.study.spec import RunSpec
from irdnet.study.store import Store

GPU_BYTES_PER_RUN = 9 << 30  # one run leaves the card idle between its steps, so several share it
type Outcomes = Iterator[tuple[Job, BaseException | None]]


@dataclass(frozen=True)
class Job:
    name: str
    spec: RunSpec
    corpus: Corpus
    store: Store
    wait: bool = False  # for another process that is training the same run

    def __call__(self) -> None:
        lock = cache_dir("locks") / digest(str(self.store.path(self.spec).resolve()))
        try:
            with FileLock(lock, timeout=-1 if self.wait else 0):
                if self.spec not in self.store:
                    self._train()
        except Timeout:
            return

    def _train(self) -> None:
        warm(self.spec, self.corpus)
        record, detector = evaluate(self.spec, self.corpus)
        self.store.write(self.spec, record)
        weights = cache_dir("models") / self.spec.key
        if self.spec.fold == 0 and not weights.exists():
            TrainedModel.of(detector, record, self.corpus).save(weights)


def execute(jobs: Sequence[Job], executor: str) -> None:
    """Train every job that lacks a record. A failure is reported once the others have run."""
    if not re.fullmatch(r"local|slurm|pool(:[1-9]\d*)?", executor):
        raise IrdnetError(f"The executor is local, pool, pool:N or slurm, not {executor!r}.")
    kind, _, count = executor.partition(":")
    if kind != "local":  # otherwise several workers would encode the same posts at once
        _warm_once(jobs)
    failures: dict[RunSpec, str] = {}
    # First leave the runs that another process is training, then wait for them or take them over.
    for wait in (False, True):
        todo = [
            replace(j, wait=wait) for j in jobs if j.spec not in j.store and j.spec not in failures
        ]
        if not todo:
            break
        if kind == "pool":
            outcomes = _pool(todo, int(count or 0))
        else:
            outcomes = _slurm(todo) if kind == "slurm" else _local(todo)
        with progress("runs", len(todo), "run") as bar:
            for job, error in outcomes:
                if error is not None:
                    cause = error if isinstance(error, IrdnetError) else repr(error)
                    failures[job.spec] = f"{job.name}: {cause}"
                bar.update()
    if failures:
        kept = f"{len(failures)} of {len(jobs)} runs failed; the others are kept."
        raise IrdnetError("\n".join([kept, *failures.values()]))


def _warm_once(jobs: Sequence[Job]) -> None:
    def needs(spec: RunSpec) -> tuple[object, ...]:
        own = lookup(spec.model).own_encoders
        return spec.data, spec.encoder, own, spec.rewrites, spec.settings.get("ner")

    for job in {needs(job.spec): job for job in jobs}.values():
        with suppress(IrdnetError):  # the runs concerned meet the fault again, and report it
            warm(job.spec, job.corpus)


def _local(jobs: list[Job]) -> Outcomes:
    for job in jobs:
        try:
            job()
        except Exception as error:
            yield job, error
        else:
            yield job, None


def _pool(jobs: list[Job], workers: int) -> Outcomes:
    """By default a worker per core, but no more than the GPUs have memory for."""
    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [visible.split(",")[i] if visible else str(i) for i in range(torch.cuda.device_count())]
    sizes = [torch.cuda.get_device_properties(i).total_memory for i in range(len(gpus))]
    room = len(gpus) * max(1, min(sizes) // GPU_BYTES_PER_RUN) if gpus else cores()
    workers = min(workers or min(cores(), room), len(jobs))
    context = multiprocessing.get_context("spawn")
    seats = context.SimpleQueue()
    for worker in range(workers):
        seats.put((gpus[worker % len(gpus)] if gpus else "", max(1, cores() // workers)))
    pool = ProcessPoolExecutor(workers, context, initializer=_take_seat, initargs=(seats,))
    try:
        futures = {pool.submit(job): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.exception()
    finally:
        pool.shutdown(cancel_futures=True)


def _take_seat(seats: Any) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"], threads = seats.get()
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(threads)
    threadpool_limits(threads)
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _slurm(jobs: list[Job]) -> Outcomes:
    """One array task per run. sbatch reads its usual ``SBATCH_*`` variables, which win."""
    try:
        import submitit
    except ImportError as error:
        raise IrdnetError('The slurm executor needs submitit: pip install ".[slurm]"') from error
    try:
        cluster = submitit.SlurmExecutor(cache_dir("slurm"))
    except RuntimeError as error:
        raise IrdnetError(f"Cannot reach SLURM: {error}") from error
    cluster.update_parameters(job_name="irdnet", time=24 * 60)
    tasks = []
    for start in range(0, len(jobs), 1000):  # SLURM's default limit on an array
        tasks += cluster.submit_array(list(jobs[start : start + 1000]))
    for job, task in zip(jobs, tasks, strict=True):
        yield job, task.exception()
