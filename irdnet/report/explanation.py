"""One self-contained HTML page of what IRDNet attends to in each thread."""

from collections.abc import Sequence
from html import escape

import numpy as np

from irdnet.data.thread import Thread
from irdnet.errors import IrdnetError
from irdnet.study.saved import TrainedModel

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>IRDNet's reading of each thread</title>
<style>
body { font: 16px/1.6 system-ui, sans-serif; max-width: 50rem; margin: auto; padding: 1rem;
       overflow-wrap: anywhere }
section { border-top: 1px solid #ccc; margin-top: 1.5rem }
td { padding: 0 .6rem 0 0; vertical-align: top } td:first-child { white-space: nowrap }
.score { white-space: pre-line; color: #555 }
</style>
<h1>IRDNet's reading of each thread</h1>
<p>Darker words and replies draw more of the intent encoder's attention (the paper's saliency). The
classifier shares that encoder's input but does not read its output, so the shading shows what the
model attends to and is no proof of why it decided. Posts appear as the model reads them.</p>
"""


def page(model: TrainedModel, threads: Sequence[Thread]) -> str:
    from irdnet.detectors.introspection import read
    from irdnet.detectors.irdnet import IRDNet

    detector = model.detector
    if not isinstance(detector, IRDNet) or not detector.config.trains_intents:
        raise IrdnetError("explain needs an IRDNet model that was trained with its intent loss.")
    parts = [_HEAD, f'<p class="score">{escape(model.summary)}</p>']
    for prediction, reading in zip(model.predict(threads), read(detector, threads), strict=True):
        shade = reading.saliency / reading.saliency.max()
        chances = (f"{label} {p:.2f}" for label, p in prediction.probabilities.items())
        mix = np.average(reading.intent_scores, axis=0, weights=reading.saliency)
        start = len(reading.pieces)
        words = "".join(map(_shaded, reading.pieces, shade[:start], strict=True))
        replies = "".join(
            f"<tr><td>{reading.saliency[i]:.1%}</td><td>{_shaded(reply, shade[i])}</td></tr>"
            for i, reply in enumerate(reading.replies, start)
        )
        parts.append(
            f"<section><h2>{escape(prediction.thread_id)}: {escape(prediction.label)}</h2>"
            f"<p>{escape(', '.join(chances))}</p><p>{words}</p><p>Intent mix: "
            + ", ".join(f"{k}&nbsp;({share:.0%})" for k, share in enumerate(mix, 1))
            + f"</p><table>{replies}</table></section>"
        )
    return "\n".join([*parts, "</html>\n"])


def _shaded(text: str, weight: float) -> str:
    return f'<span style="background: rgba(230, 159, 0, {0.7 * weight:.2f})">{escape(text)}</span>'
