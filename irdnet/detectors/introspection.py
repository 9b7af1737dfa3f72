"""Looking inside a fitted IRDNet: what it attends to, and what its intents and FGSM do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from irdnet.data.thread import Thread
from irdnet.detectors.irdnet import IRDNet
from irdnet.detectors.neural import PREDICTION_BATCH, in_batches
from irdnet.features.normalize import prepare
from irdnet.model.layout import pack
from irdnet.training.loop import seeded


@dataclass(frozen=True)
class Reading:
    """One thread as IRDNet read it. Positions are the source's tokens, then the replies."""

    pieces: list[str]
    replies: list[str]
    saliency: np.ndarray  # T: the mean attention that each position receives (Eq. 10)
    intent_scores: np.ndarray  # T x K (Eq. 11)
    intents: np.ndarray  # K x d (Eq. 12)


def read(detector: IRDNet, threads: Sequence[Thread]) -> Iterator[Reading]:
    network = detector.network.eval()
    encoder = network.intent_encoder
    for batch in in_batches([prepare(thread) for thread in threads]):
        with torch.no_grad():
            sequences = detector.sequences(batch)
            rows = network.extractor(*pack(sequences, detector.device))[1][None]
        lengths = [sum(map(len, pieces)) for pieces in sequences]
        for thread, states in zip(batch, rows.split(lengths, dim=1), strict=True):
            mask = torch.ones(states.shape[:2], dtype=torch.bool, device=states.device)
            with torch.no_grad():
                narrow = encoder.narrow(states)
                parts = (
                    encoder.saliency(narrow, mask).mean(1),
                    encoder.intent_scores(narrow),
                    encoder(states, mask),
                )
            yield Reading(
                detector.frozen.pieces(thread.source.text),
                [reply.text for reply in thread.replies],
                *(part[0].cpu().numpy() for part in parts),
            )


def describe_intents(detector: IRDNet, threads: Sequence[Thread]) -> dict[str, Any]:
    """How much each intent is used, how alike the intents are, and each one's top words."""
    readings = list(read(detector, threads))
    scores = np.concatenate([reading.intent_scores for reading in readings])
    unit = functional.normalize(torch.tensor(np.stack([r.intents for r in readings])), dim=-1)
    by_word = defaultdict(list)
    for reading in readings:
        for (piece, after), row in zip(
            pairwise(reading.pieces), reading.intent_scores, strict=False
        ):
            if re.fullmatch(r" [^\W\d]{3,}", piece) and not after[:1].isalnum():  # a whole word
                by_word[piece.strip()].append(row)
    means = {word: np.mean(rows, axis=0) for word, rows in by_word.items() if len(rows) >= 5}
    return {
        "usage": scores.mean(0).tolist(),
        "sharpness": float(scores.max(1).mean()),
        "similarity": (unit @ unit.mT).mean(0).tolist(),
        "words": [
            [word for _, word in sorted((-mean[k], word) for word, mean in means.items())[:8]]
            for k in range(scores.shape[1])
        ],
    }


def pair_distances(detector: IRDNet, threads: Sequence[Thread]) -> dict[str, float]:
    """One minus the cosine between Eq. 7's two outputs, by what differs between the passes."""
    network = detector.network.eval()
    e, layout, direction = detector.adversarial([prepare(t) for t in threads[:PREDICTION_BATCH]])
    moved = e + detector.config.epsilon * direction
    distances = {}
    with torch.no_grad(), seeded(detector.seed):
        for cause, other in (("fgsm", moved), ("dropout", e), ("both", moved)):
            network.train(cause != "fgsm")
            a, b = (network(x, layout).semantics.double() for x in (e, other))
            distances[cause] = float(1 - functional.cosine_similarity(a, b).mean())
    network.eval()
    return distances
