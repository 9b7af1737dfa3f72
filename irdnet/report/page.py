"""What notebooks put on a page."""

import inspect
import io
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from IPython.display import Image, Markdown, display

from irdnet.report import findings, tables
from irdnet.report.claims import claims
from irdnet.report.prose import named
from irdnet.report.scores import Results
from irdnet.study.study import Study


def say(*sentences: str) -> None:
    if text := " ".join(filter(None, sentences)):
        display(Markdown(text))


def table(frame: pd.DataFrame, caption: str) -> None:
    if frame.empty:
        say(f"*{caption}* Not run yet.")
    else:
        say(f"*{caption}*\n\n{tables.markdown(frame)}")


def per_dataset(
    frame: pd.DataFrame, layout: Callable[[pd.DataFrame], pd.DataFrame], caption: str
) -> None:
    """A table for each data set's rows, where one for all would be too wide."""
    for name, rows in frame.groupby("dataset", sort=False):
        table(layout(rows), f"{named(name)}: {caption}")


def columns(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Some columns of a frame that may be empty; ``difference`` comes with its interval."""
    if "difference" in names and not frame.empty:
        frame = frame.assign(difference=tables.differences(frame))
    return frame.reindex(columns=list(names))


def figure(drawing: Any) -> None:
    """The caption and the alt text are in the cell's metadata."""
    if drawing is not None:
        picture = io.BytesIO()
        drawing.savefig(picture, format="png", dpi=170)
        display(Image(picture.getvalue()))


def source(*functions: Any) -> None:
    """The library's own code."""
    code = "\n".join(textwrap.dedent(inspect.getsource(function)) for function in functions)
    say(f"```python\n{code}```")


def evidence(study: Study, results: Results, chapter: str = "") -> None:
    """The verdicts of one chapter, or of all."""
    judged = claims(results, study)
    if chapter and not judged.empty:
        judged = judged[judged.chapter == chapter]
    say(findings.tally(judged), findings.meaning(judged), findings.resolution(judged))
    if not judged.empty:
        caption = "Figures are shares of threads; 95% intervals are adjusted for the comparisons."
        table(tables.verdicts(judged), caption)
