"""Time and memory, from the records' provenance."""

from collections import defaultdict
from dataclasses import asdict
from statistics import mode

import numpy as np
import pandas as pd

from irdnet.files import home
from irdnet.report.names import row_name, shown
from irdnet.report.scores import Results
from irdnet.study.store import Record
from irdnet.study.study import Study


def seconds(record: Record) -> float:
    """Processor time on a CPU, which other work on the machine does not inflate; else the clock."""
    on_gpu = record.provenance["device"].startswith(("NVIDIA", "Tesla"))
    return record.provenance["seconds" if on_gpu else "cpu_seconds"]


def typical(records: list[Record]) -> float:
    """The median seconds, which a fold trained on another machine does not move."""
    return float(np.median([seconds(record) for record in records]))


def per_model(results: Results) -> pd.DataFrame:
    rows = []
    for experiment, result in results.items():
        if records := result.records:
            epochs = np.median([len(record.history) for record in records])
            per_epoch = np.median([seconds(r) / max(len(r.history), 1) for r in records])
            rows.append(
                asdict(experiment)
                | {
                    "model": row_name(experiment.model, experiment.variant),
                    "folds": len(records),
                    "seconds per run": f"{typical(records):,.1f}",
                    "epochs": f"{epochs:.0f}" if epochs else "–",
                    "seconds per epoch": f"{per_epoch:.2f}" if epochs else "–",
                    "peak MB": max(record.provenance["peak_memory_mb"] for record in records),
                }
            )
    return pd.DataFrame(rows)


def devices(results: Results) -> list[str]:
    """Each kind of hardware, with the neural models that trained mostly on it."""
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for experiment, result in results.items():
        used = [r.provenance for r in result.records if r.history]
        if used:
            hardware = mode(f"{facts['device']}, {facts['precision']}" for facts in used)
            models[hardware][f"{shown(experiment.model)} on {shown(experiment.dataset)}"] = None
    return [f"{hardware}: {', '.join(names)}" for hardware, names in sorted(models.items())]


def total(results: Results) -> tuple[int, float]:
    """The number of distinct runs, and their seconds."""
    runs = {str(record.spec): seconds(record) for r in results.values() for record in r.records}
    return len(runs), sum(runs.values())


def per_chapter(study: Study, results: Results, chapters: list[str]) -> pd.DataFrame:
    rows = []
    for chapter in chapters:
        runs, time = total({e: results[e] for e in study.experiments(chapter)})
        rows.append({"chapter": chapter, "runs recorded": runs, "minutes": f"{time / 60:.1f}"})
    return pd.DataFrame(rows)


def benchmarks() -> pd.DataFrame:
    """What ``make bench`` last measured."""
    path = home() / "results" / "tables" / "benchmarks.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["device"])
