"""What a corpus holds, and how much of it a split gives away."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from irdnet.data.folds import partition, rotations
from irdnet.features.normalize import MAX_REPLIES
from irdnet.features.rewrites import split_placeholders, word_overlap
from irdnet.study.corpus import Corpus
from irdnet.study.study import Study

VERSION = 1  # of the stored analyses below


def count(corpus: Corpus) -> dict[str, Any]:
    threads = corpus.threads
    sizes = np.array([len(thread.replies) for thread in threads])
    return {
        "threads": len(threads),
        **{f"labelled {k}": n for k, n in sorted(Counter(str(t.label) for t in threads).items())},
        "events": len({thread.event for thread in threads}),
        "replies": int(sizes.sum()),
        "replies that models read": int(sizes.clip(max=MAX_REPLIES).sum()),
        "replies to replies": sum(p.parent > 0 for t in threads for p in t.replies),
        "threads without replies": int((sizes == 0).sum()),
        "repeated source texts": len(threads) - len({t.source.text for t in threads}),
    }


def overlap(corpus: Corpus, splits: list[str]) -> dict[str, dict[str, float]]:
    """Per split, the share of test threads whose event, near-duplicate or text is in training."""
    groups = corpus.near_duplicates
    traits = {
        t.id: {"event": t.event, "near-duplicate": groups[t.source.text], "text": t.source.text}
        for t in corpus.threads
    }
    shares = {}
    for split in splits:
        shared, tested = Counter[str](), 0
        for fold in range(rotations(corpus.entries, split)):
            train, _, test = partition(corpus.entries, split, fold)
            tested += len(test)
            for trait in ("event", "near-duplicate", "text"):
                seen = {traits[entry.id][trait] for entry in train}
                shared[trait] += sum(traits[entry.id][trait] in seen for entry in test)
        shares[split] = {f"{trait} in training": n / tested for trait, n in shared.items()}
    return shares


def closeness(corpus: Corpus, encoder: str) -> dict[str, float]:
    """How near the rewrites stay to their posts, in words and in the encoder's space."""
    from irdnet.features.encoder import Encoder

    posts = sorted(corpus.sources)
    pairs = [
        (i, view)
        for i, post in enumerate(posts)
        for view in corpus.rewrites.views(post)[1:]
        if view != post
    ]
    counts = {
        "distinct posts": len(posts),
        "rewrites": len(pairs),
        "views left as the original": 2 * len(posts) - len(pairs),
    }
    if not pairs:
        return {**counts}
    _, means = Encoder(encoder).encode([*posts, *(view for _, view in pairs)])
    a, b = (np.array([means[t] for t in ts], np.float32) for ts in (posts, [v for _, v in pairs]))
    a, b = ((x - a.mean(0)) / a.std(0).clip(1e-6) for x in (a, b))
    a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (a, b))
    own = (a[[i for i, _ in pairs]] * b).sum(1)
    words = [word_overlap(*(split_placeholders(t)[0] for t in (posts[i], v))) for i, v in pairs]
    return {
        **counts,
        "word overlap with the post": float(np.mean(words)),
        "cosine with the post": float(own.mean()),
    }


def counts_table(study: Study, datasets: list[str] | None = None) -> pd.DataFrame:
    corpora = [study.corpus(name) for name in datasets or study.datasets]
    return _by_corpus(study, corpora, "counts", count, lambda c: [])


def closeness_table(study: Study) -> pd.DataFrame:
    return _by_corpus(
        study,
        [study.corpus(name) for name in study.datasets],
        "rewrites",
        lambda corpus: closeness(corpus, study.encoder),
        lambda corpus: [corpus.rewrites_fingerprint, study.encoder],
    )


def _by_corpus(
    study: Study, corpora: list[Corpus], name: str, compute: Any, inputs: Any
) -> pd.DataFrame:
    columns = {
        corpus.name: study.store.analysis(
            name, [VERSION, corpus.fingerprint, inputs(corpus)], partial(compute, corpus)
        )
        for corpus in corpora
    }
    table = pd.DataFrame({name: pd.Series(facts, dtype=object) for name, facts in columns.items()})
    return table.rename_axis("measure").reset_index()


def overlap_table(study: Study) -> pd.DataFrame:
    rows = []
    for corpus in map(study.corpus, study.datasets):
        splits = ["random", corpus.unseen_split, *["time"] * corpus.timed]
        compute = partial(overlap, corpus, splits)
        shares = study.store.analysis("overlap", [VERSION, corpus.fingerprint], compute)
        rows += [{"dataset": corpus.name, "split": split} | row for split, row in shares.items()]
    return pd.DataFrame(rows)


def dates(study: Study) -> pd.DataFrame:
    """Each thread's label and posting date."""
    return pd.DataFrame(
        {"dataset": name, "label": entry.label, "date": pd.Timestamp(entry.time, unit="s")}
        for name in study.datasets
        for entry in study.corpus(name).entries
        if entry.time is not None
    )
