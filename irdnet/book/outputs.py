"""The files made from the records: CSV tables, and the README's findings and figure."""

import io
import re

import pandas as pd

from irdnet.files import home, write_atomic
from irdnet.report import findings, plots, scores
from irdnet.report.claims import claims
from irdnet.study.study import Study


def write(study: Study) -> None:
    results = study.chapter()
    every, judged = scores.scores(results), claims(results, study)
    folder = study.store.folder
    # The search's candidates are chosen on validation data, so their test scores are not shown.
    kept = [bool(r) and (e.variant == "printed" or not e.single_fold) for e, r in results.items()]
    tables: dict[str, pd.DataFrame] = {"scores": every[kept], "claims": judged}
    for name, frame in tables.items():
        if not frame.empty:
            text = frame.to_csv(index=False, float_format="%.4f", lineterminator="\n")
            write_atomic(folder / "tables" / f"{name}.csv", text.encode())
    if study.whole_reference:
        shown = every[every.variant.eq("default") & every.split.isin(["random", "event"])]
        if figure := plots.forest(shown):
            picture = io.BytesIO()
            figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
            write_atomic(folder / "accuracy.svg", picture.getvalue())
        readme = home() / "README.md"
        block = f"\n{findings.answer(every, judged)}\n\n{findings.basis(study)}\n"
        marked = r"(?s)(?<=<!-- findings -->).*(?=<!-- /findings -->)"
        text = re.sub(marked, lambda _: block, readme.read_text(encoding="utf-8"))
        write_atomic(readme, text.encode())
