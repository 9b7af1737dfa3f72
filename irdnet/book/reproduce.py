"""Training recorded runs again, into a new folder, and comparing the two sets of scores."""

import os
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from irdnet.book import notebooks
from irdnet.errors import IrdnetError
from irdnet.files import home
from irdnet.report import cost, scores, tables
from irdnet.study.grid import CHAPTERS, Experiment
from irdnet.study.study import Result, Study


def reproduce(chapter: str = "", run: str = "", dry_run: bool = False) -> None:
    recorded = Study()
    recorded.may_train = recorded.demo  # the demo has no committed records to compare with

    def results(study: Study) -> scores.Results:
        if run:
            result = study.one_run(run)
            return {result.experiment: result}
        return {e: result for e, result in study.chapter(chapter).items() if result}

    before = results(recorded)
    count, seconds = cost.total(before)
    if not count:
        raise IrdnetError(f"{chapter} has no recorded run to reproduce.")
    print(
        f"{count} run(s), recorded at {seconds / 60:.1f} minutes in all on "
        f"{'; '.join(cost.devices(before)) or 'one core'}. Posts that are not in the cache are "
        "encoded first; the committed rewrites are reused.",
        flush=True,
    )
    if dry_run:
        return
    (home() / "runs").mkdir(exist_ok=True)
    prefix = time.strftime("reproduce-%Y%m%d-%H%M-")
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=home() / "runs"))
    os.environ["IRDNET_STORE"] = str(folder)
    for name in ["one_run"] if run else [chapter] if chapter else CHAPTERS:
        notebooks.run(notebooks.sources()[name], folder, {"run": run} if run else {})

    after = results(Study())
    frame = pd.DataFrame(_compared(e, before[e], after[e], len(before)) for e in before)
    frame.to_csv(folder / "comparison.csv", index=False, float_format="%.4f")
    columns = ["dataset", "split", "model", "variant", "n", "recorded", "rerun", "changed"]
    print(tables.text(frame[columns].assign(difference=tables.differences(frame))))
    print(f"The new records, the notebooks and comparison.csv are in {folder}.")
    if apart := int(((frame.difference_low > 0) | (frame.difference_high < 0)).sum()):
        raise IrdnetError(f"{apart} score(s) differ from the recorded ones beyond their interval.")


def _compared(experiment: Experiment, old: Result, new: Result, count: int) -> dict[str, object]:
    a, b = scores.predictions(old), scores.predictions(new)
    gap, n = scores.difference(b, a, count)
    changed = int((a.predicted != b.predicted).sum())
    sides = {"n": n, "recorded": a.hit.mean(), "rerun": b.hit.mean(), "changed": changed}
    return asdict(experiment) | sides | scores.difference_columns(gap)
