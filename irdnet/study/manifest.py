"""The committed facts that let the book be built without any post's text."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from irdnet.data.folds import Entry, assign
from irdnet.features.pretrained import STAND_IN_ENCODER
from irdnet.files import home, write_atomic
from irdnet.study.corpus import Corpus, Listing

BENCHMARKS = ("twitter15", "twitter16")
LISTED = {**dict.fromkeys(BENCHMARKS, ("random", "event", "time")), "pheme": ("leave-one-out",)}


def folder() -> Path:
    return home() / "results" / "manifest"


def read_json(name: str) -> dict[str, Any]:
    """``manifest`` or ``coverage``; empty outside a checkout."""
    path = folder() / f"{name}.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def write_json(name: str, content: dict[str, Any]) -> None:
    text = json.dumps(content, indent=1, sort_keys=True)
    write_atomic(folder() / f"{name}.json", text.encode() + b"\n")


def encoder() -> str:
    return read_json("manifest").get("encoder", STAND_IN_ENCODER)


def listing(name: str) -> Listing | None:
    facts = read_json("manifest").get("datasets", {}).get(name)
    if facts is None:
        return None
    with (folder() / f"{name}.csv").open(newline="") as file:
        rows = [
            Entry(r["id"], r["label"], r["event"], float(r["time"])) for r in csv.DictReader(file)
        ]
    return Listing(facts["fingerprint"], facts["rewrites"], rows)


def write(pinned_encoder: str) -> None:
    """List the public corpora afresh from their files."""
    datasets = {}
    for name, splits in LISTED.items():
        corpus = Corpus(name)
        rewrites = corpus.rewrites_fingerprint if name in BENCHMARKS else None
        datasets[name] = {"fingerprint": corpus.fingerprint, "rewrites": rewrites}
        folds = [assign(corpus.entries, split) for split in splits]
        header, table = [*Entry._fields, *(f"{split} fold" for split in splits)], io.StringIO()
        rows = ([*entry, *(fold[entry.id] for fold in folds)] for entry in corpus.entries)
        csv.writer(table, lineterminator="\n").writerows([header, *rows])
        write_atomic(folder() / f"{name}.csv", table.getvalue().encode())
    write_json("manifest", {"encoder": pinned_encoder, "datasets": datasets})
