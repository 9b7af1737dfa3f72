"""Time and memory, from the records' provenance."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from irdnet.files import home
from irdnet.report.scores import Results
from irdnet.study.store import Record
from irdnet.study.study import Study


def seconds(record: Record) -> float:
    """Processor time on a CPU, which other work on the machine does not inflate; else the clock."""
    on_gpu = record.provenance["device"].startswith(("NVIDIA", "Tesla"))
    return record.provenance["seconds" if on_gpu else "cpu_seconds"]


def per_model(results: Results) -> pd.DataFrame:
    rows = []
    for experiment, result in results.items():
        if records := result.records:
            epochs = np.mean([len(record.history) for record in records])
            time = np.mean([seconds(record) for record in records])
            rows.append(
                asdict(experiment)
                | {
                    "folds": len(records),
                    "seconds per run": f"{time:,.1f}",
                    "epochs": f"{epochs:.0f}" if epochs else "–",
                    "seconds per epoch": f"{time / epochs:.2f}" if epochs else "–",
                    "peak MB": max(record.provenance["peak_memory_mb"] for record in records),
                }
            )
    return pd.DataFrame(rows)


def devices(results: Results) -> list[str]:
    records = [record for result in results.values() for record in result.records if record.history]
    return sorted({f"{r.provenance['device']}, {r.provenance['precision']}" for r in records})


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
    return pd.read_csv(path) if path.exists() else pd.DataFrame()
