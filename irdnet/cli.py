"""The ``irdnet`` command. Heavy imports wait until a command needs them."""

import csv
import io
import json
import os
import re
import sys
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from irdnet.errors import IrdnetError

app = typer.Typer(
    help="Audit, train, compare and apply rumour detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[
    str,
    Argument(
        help="twitter15, twitter16, demo, a PHEME folder or archive, a Twitter15-style folder, "
        "or a CSV, TSV, JSON Lines, Parquet or xlsx table with a row per post."
    ),
]
Folder = Annotated[Path, Argument(help="A folder that `irdnet train` wrote.")]
Columns = Annotated[
    list[str] | None, Option("--column", help="A table's own name for a column: text=tweet.")
]
Split = Annotated[
    str | None,
    Option(help="event, leave-one-out, time, or the paper's random. Default: unseen events."),
]
Encoder = Annotated[
    str, Option(help="A Hugging Face name or folder. Default: what the book measured.")
]
Rewrites = Annotated[
    Path | None, Option(help="A JSON file of rewrites for IRDNet. Default: a chat model's.")
]
Executor = Annotated[str, Option(help="local, pool, pool:N or slurm. Default: IRDNET_EXECUTOR.")]
Seed = Annotated[int, Option(help="The training seed.")]


@app.command()
def audit(data: Data, column: Columns = None) -> None:
    """Counts, repeats, events across folds and the floors: can a score on this be trusted?"""
    from irdnet.report import audit

    print(audit.audit(data, _columns(column)))


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(help="A new folder for the model.")] = Path("model"),
    model: Annotated[str, Option(help="irdnet, blend (recommended), or any baseline.")] = "irdnet",
    split: Split = None,
    encoder: Encoder = "",
    setting: Annotated[
        list[str] | None, Option("--set", help="Change a setting: max_epochs=20.")
    ] = None,
    seed: Seed = 0,
    column: Columns = None,
    rewrites: Rewrites = None,
) -> None:
    """Train a model, score it on held-out threads and save it."""
    from irdnet import api
    from irdnet.study.grid import parse_settings
    from irdnet.study.saved import require_unused

    require_unused(out)
    trained = api.train(
        data,
        model.lower(),
        split=split,
        encoder=encoder,
        settings=parse_settings(setting or []),
        seed=seed,
        columns=_columns(column),
        rewrites=rewrites,
    )
    trained.save(out)
    _tell(f"{trained.summary}\nSaved in {out}.")


@app.command()
def predict(
    folder: Folder,
    data: Data,
    format: Annotated[Literal["csv", "jsonl"], Option(help="The output's form.")] = "csv",
    column: Columns = None,
) -> None:
    """Write each thread's label and class probabilities to stdout."""
    from irdnet.data.sources import stream
    from irdnet.study.saved import TrainedModel

    model = TrainedModel.load(folder)
    threads = stream(data, _columns(column))
    count = sum(1 for _ in threads)  # a fault anywhere in the file shows before any output
    _tell(f"{model.summary}\nLabelling {count:,} threads.")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for number, (id_, label, probabilities) in enumerate(model.predict(threads)):
        if format == "jsonl":
            print(json.dumps({"thread_id": id_, "label": label, "probabilities": probabilities}))
            continue
        if number == 0:
            writer.writerow(["thread_id", "label", *(f"p_{name}" for name in probabilities)])
        writer.writerow([_inert(id_), _inert(label), *(f"{p:.6f}" for p in probabilities.values())])


@app.command()
def compare(
    data: Data,
    models: Annotated[str, Option(help="Names joined by commas.")] = "irdnet,bigcn,tfidf,majority",
    split: Split = None,
    folds: Annotated[int, Option(min=1, help="How many rotations to run.")] = 10,
    encoder: Encoder = "",
    seed: Seed = 0,
    column: Columns = None,
    rewrites: Rewrites = None,
    executor: Executor = "",
    store: Annotated[Path | None, Option(help="Where runs are kept. Default: the cache.")] = None,
) -> None:
    """The book's Table 1 for this data. Run it again to resume."""
    from irdnet import api
    from irdnet.report import tables

    frame = api.compare(
        data,
        [name.strip() for name in models.lower().split(",")],
        split=split,
        folds=folds,
        encoder=encoder,
        seed=seed,
        columns=_columns(column),
        rewrites=rewrites,
        executor=executor,
        store=store,
    )
    print(tables.text(tables.accuracies(frame, ["dataset", "split", "model"])), end="\n\n")
    print(tables.text(tables.class_f1(frame.assign(dataset="")).drop(columns="dataset")))
    _tell("\nBrackets are 95% intervals, from resampling events.")


@app.command()
def explain(
    folder: Folder,
    data: Data,
    out: Annotated[Path, Option(help="A new HTML file.")] = Path("explanation.html"),
    limit: Annotated[int, Option(min=1, help="The most threads to show.")] = 200,
    column: Columns = None,
) -> None:
    """For IRDNet: word saliency, reply weights and intent mix per thread, as a page."""
    from irdnet.data.sources import stream
    from irdnet.report.explanation import page
    from irdnet.study.saved import TrainedModel, require_unused

    require_unused(out)
    model, remaining = TrainedModel.load(folder), iter(stream(data, _columns(column)))
    threads = list(islice(remaining, limit))
    total = len(threads) + sum(1 for _ in remaining)
    html = page(model, threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("x", encoding="utf-8") as file:
        file.write(html)
    more = " Raise --limit for the rest." * (total > limit)
    _tell(f"{out} shows {len(threads):,} of {total:,} threads.{more}")


def _columns(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise IrdnetError(f"--column takes OURS=YOURS, such as text=tweet; not {pair!r}.")
    return dict(pair.split("=", 1) for pair in pairs or [])


def _inert(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if re.match(r"[=+@\t\r]|-(?![\d.]+$)", cell) else cell


def _tell(message: str) -> None:
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", message), file=sys.stderr)


def main(command: typer.Typer = app) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        command()
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (IrdnetError, OSError) as error:
        _tell(f"error: {error}")
        sys.exit(1)
