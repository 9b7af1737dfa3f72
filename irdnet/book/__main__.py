"""``python -m irdnet.book``. The profile and the executor come from ``IRDNET_*`` variables."""

import os
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from irdnet.book import notebooks, outputs
from irdnet.book import reproduce as reproduction
from irdnet.cli import main
from irdnet.errors import IrdnetError
from irdnet.files import home
from irdnet.study import manifest
from irdnet.study.grid import parse_settings
from irdnet.study.study import Study

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
Chapter = Annotated[str, Option(help="Only this chapter's runs, by its notebook's name.")]


@app.command()
def execute(into: Path) -> None:
    """Run every notebook into a folder, and write the CSV tables."""
    if Study().whole_reference:
        os.environ["IRDNET_NO_TRAINING"] = "1"
    study = Study()
    if not study.may_train:
        study.chapter()  # stops here, once, at a missing or damaged record
    notebooks.run_all(into, side_by_side=study.demo or not study.may_train)
    outputs.write(study)


@app.command()
def build() -> None:
    """Run every notebook, and build the book with warnings as errors."""
    book = home() / "book"
    execute(book / "chapters")
    shutil.rmtree(book / "_build", ignore_errors=True)  # no page or figure of another profile
    program = Path(sys.executable).with_name("jupyter-book")
    if subprocess.run(
        [program, "build", book, "--all", "-W", "-n", "--keep-going", "-q"]
    ).returncode:
        raise IrdnetError("Jupyter Book failed.")


@app.command()
def notebook(
    name: str,
    parameter: Annotated[list[str] | None, Option("-p", help="name=value")] = None,
    into: Path = Path("runs/notebooks"),
) -> None:
    """Run one notebook, given by its name or path."""
    path = notebooks.sources().get(name, Path(name))
    if not path.is_file():
        raise IrdnetError(f"The notebooks are {', '.join(notebooks.sources())}; not {name!r}.")
    print(notebooks.run(path, into, parse_settings(parameter or [])))


@app.command()
def runs(
    folds: Annotated[int, Option(min=0, help="Top up to this many; 0 keeps the book's.")] = 0,
    chapter: Chapter = "",
    only: Annotated[str, Option(help="A pattern on data/split/model/variant: '*/bigcn/*'.")] = "",
) -> None:
    """Train the runs that have no record, fold by fold, and add them to the book."""
    study = Study(folds=folds)
    experiments = [e for e in study.experiments(chapter) if fnmatch(str(e), only or "*")]
    if not experiments:
        raise IrdnetError(f"No experiment matches {only!r}.")
    jobs = study.missing((e, spec) for e in experiments for spec in study.specs(e))
    print(f"{len(jobs)} run(s) to train into {study.store.folder}.", flush=True)
    try:
        study.train(jobs)
    finally:
        study.note_coverage(experiments)


@app.command()
def reproduce(
    chapter: Chapter = "",
    run: Annotated[str, Option(help="Only this run: data/split/model/variant/fold.")] = "",
    dry_run: Annotated[bool, Option(help="Only say how much work it is.")] = False,
) -> None:
    """Train the recorded runs again into a new folder, and compare the scores."""
    reproduction.reproduce(chapter, run, dry_run)


@app.command("manifest")
def write_manifest() -> None:
    """List the public corpora afresh, after a change to a reader or to the rewrites."""
    manifest.write(manifest.encoder())


if __name__ == "__main__":
    main(app)
