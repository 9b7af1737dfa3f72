"""Training: an epoch of IRDNet, how it scales, a fold, a grid of runs, and a step of BiGCN."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from benchmarks import plain
from benchmarks.timing import Row, timed
from irdnet.data.thread import Thread
from irdnet.detectors.irdnet import IRDNet
from irdnet.detectors.registry import create, resolve
from irdnet.device import Hardware
from irdnet.features import pretrained
from irdnet.features.normalize import prepare
from irdnet.machine import peak_memory_mb
from irdnet.study.evaluate import warm
from irdnet.study.grid import Experiment
from irdnet.study.study import Study
from irdnet.training import loop

STEPS = 3  # timed, after one to warm up


def _fold(dataset: str, kind: type[IRDNet], **changes: Any) -> tuple[IRDNet, list[list[Thread]]]:
    study = Study("reference")
    corpus, spec = study.corpus(dataset), study.spec(Experiment(dataset), 0)
    by_id = {thread.id: thread for thread in corpus.threads}
    detector = kind("irdnet", {**spec.settings, **changes}, 0, spec.encoder, corpus.rewrites)
    detector.labels = corpus.labels
    return detector, [[by_id[entry.id] for entry in part] for part in corpus.partition(vars(spec))]


def _stepper(detector: Any, threads: list[Thread]) -> Callable[[list[list[int]]], object]:
    step, optimizer = detector.stepper(list(map(prepare, threads)), []), detector._optimizer()
    return lambda batches: list(loop.epoch(detector.network, optimizer, step, batches))


def _epoch_seconds(detector: IRDNet, train: list[Thread]) -> tuple[float, list[list[int]]]:
    batches = loop.draw_batches(len(train), 64, np.random.RandomState(0))[: STEPS + 1]
    run = _stepper(detector, train)
    run(batches[:1])
    return timed(run, batches[1:]) * len(train) / (64 * STEPS), batches[1:]


def _matrix_rate() -> float:
    hardware = Hardware.detect()
    a, b = torch.randn(2, 2048, 2048, device=hardware.device, dtype=hardware.dtype)
    return 2 * 2048**3 / min(timed(torch.mm, a, b) for _ in range(10))


def irdnet_epoch() -> Iterator[Row]:
    detector, (train, _, _) = _fold("twitter15", IRDNet)
    ours, batches = _epoch_seconds(detector, train)
    padded, _ = _epoch_seconds(_fold("twitter15", plain.PlainIRDNet)[0], train)
    yield Row(
        "irdnet-epoch", ours, "plain", padded, f"Twitter15; {STEPS} steps, scaled to an epoch"
    )

    threads = [prepare(thread) for thread in train]
    views = [list(detector.rewrites.views(t.source.text)) for t in threads]  # type: ignore[union-attr]
    posts = [
        text
        for t, own in zip(threads, views, strict=True)
        for text in own + [p.text for p in t.replies]
    ]
    name = str(detector.encoder)
    model = pretrained.load_model(name, dtype=torch.float32).to(detector.device)
    sample = posts[:: len(posts) // 96][:96]
    encoding = timed(plain.encode, pretrained.load_tokenizer(name), model, sample) * len(posts) / 96
    yield Row("irdnet-epoch", ours, "uncached", padded + encoding, "encoding scaled from 96 posts")

    # Products at real positions: two forward passes, three backward ones, two weight gradients.
    # Only FGSM's backward pass crosses the LSTM's input weights.
    weights = {n: w.numel() for n, w in detector.network.named_parameters() if w.dim() == 2}
    entry = sum(size for name, size in weights.items() if "weight_ih" in name)
    inner = sum(size for name, size in weights.items() if "weight_hh" in name or "convol" in name)
    examples = detector._training_examples([threads[i] for batch in batches for i in batch])
    positions = sum(len(piece) for example in examples for view in example for piece in view)
    flops = 2 * (5 * entry + 7 * inner) * positions * len(train) / (64 * STEPS)
    rate = _matrix_rate()
    note = f"the epoch's products alone, at this machine's {rate / 1e9:.0f} GFLOP/s"
    yield Row("irdnet-epoch", ours, "matrix rate", flops / rate, note)


class _Unshared(IRDNet):
    """Copies of a thread get vectors of their own, as distinct threads would."""

    def sequences(self, threads: Sequence[Thread]) -> list[list[np.ndarray]]:
        own: dict[tuple[str, int], np.ndarray] = {}
        return [
            [own.setdefault((thread.id, id(piece)), piece.copy()) for piece in pieces]
            for thread, pieces in zip(threads, super().sequences(threads), strict=True)
        ]


def _at_scale(copies: int) -> tuple[float, int]:
    detector, (train, _, _) = _fold("twitter15", _Unshared)
    threads = [Thread(f"{t.id} {n}", t.posts, t.label) for n in range(copies) for t in train]
    return _epoch_seconds(detector, threads)[0], peak_memory_mb()


def irdnet_scaling() -> Iterator[Row]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        (small, small_mb), (large, large_mb) = pool.map(_at_scale, (1, 10))
    note = f"ten times Twitter15's threads; peak memory {large_mb:,} MB against {small_mb:,} MB"
    yield Row("irdnet-epoch-10x", large, "ten single epochs", 10 * small, note)


def irdnet_fold() -> Iterator[Row]:
    """Both paths train a real fold. The model is narrow, so that the plain one finishes."""
    seconds, accuracy = [], []
    for kind in (IRDNet, plain.PlainIRDNet):
        detector, (train, validation, test) = _fold(
            "twitter16", kind, hidden=16, filters=16, max_epochs=8, learning_rate=0.005
        )
        seconds.append(timed(detector.fit, train, validation))
        accuracy.append(np.mean(detector.predict(test).argmax(1) == detector.targets(test)))
    note = (
        f"Twitter16, width 16, 8 epochs; test accuracy {accuracy[0]:.3f} against {accuracy[1]:.3f}"
    )
    yield Row("irdnet-narrow-fold", seconds[0], "plain", seconds[1], note)


def irdnet_grid() -> Iterator[Row]:
    """Forty whole runs through the pool, which takes hours without a GPU."""
    with TemporaryDirectory() as folder:
        study = Study("reference", folds=10, executor="pool", store=Path(folder))
        wanted = [Experiment(d, variant=f"seed={seed}") for d in study.datasets for seed in (1, 2)]
        for experiment in wanted:
            warm(study.spec(experiment, 0), study.corpus(experiment.dataset))
        ours = timed(study.results, wanted)
        results = study.results(wanted)
    padded = 0.0
    for dataset in study.datasets:
        detector, (train, validation, _) = _fold(dataset, plain.PlainIRDNet, max_epochs=4)
        epoch = np.median([row["seconds"] for row in detector.fit(train, validation).history[1:]])
        records = [r for e in wanted if e.dataset == dataset for r in results[e].records]
        padded += epoch * sum(len(record.history) for record in records)
    note = "40 runs with start-up and scoring; plain is their epochs alone, scaled from 6"
    yield Row("irdnet-grid", ours, "plain", padded, note)


def bigcn_step() -> Iterator[Row]:
    corpus = Study("reference").corpus("twitter16")
    detector: Any = create("bigcn")
    detector.labels = corpus.labels
    full = [i for i, thread in enumerate(corpus.threads) if len(thread.replies) >= 32][:32]
    run = _stepper(detector, corpus.threads)
    bags = detector._collate(detector._examples([prepare(corpus.threads[i]) for i in full]))
    x = torch.zeros(len(bags.offsets), len(detector.state["words"]), device=detector.device)
    x.index_put_((bags.post, bags.words), x.new_ones(()), accumulate=True)
    dense = plain.DenseBiGCN(x.shape[1]).to(x.device)
    optimizer = torch.optim.Adam(dense.parameters(), resolve("bigcn", {})["learning_rate"])

    def dense_step() -> None:
        optimizer.zero_grad()
        functional.cross_entropy(
            dense(x, bags.forest), torch.arange(32, device=x.device) % 4
        ).backward()
        optimizer.step()

    ours, theirs = (
        min(timed(run, [full]) for _ in range(9)),
        min(timed(dense_step) for _ in range(5)),
    )
    yield Row("bigcn-step", ours, "dense bags", theirs, "32 trees of 33 posts")
