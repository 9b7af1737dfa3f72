"""PHEME (Zubiaga, Kochkina, Liakata and colleagues), from its folder or archive."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from irdnet.data import cells
from irdnet.data.archives import members
from irdnet.data.assemble import Row, assemble
from irdnet.data.thread import Thread
from irdnet.errors import IrdnetError

_FILE = re.compile(
    r"(?:^|/)(?P<event>[^/]+?)(?:-all-rnr-threads)?/(?P<kind>rumours|non-rumours)/(?P<id>\d+)/"
    r"(?:annotation|(?:source-tweets?|reactions)/\d+)\.json$"
)


def read_pheme(path: Path) -> list[Thread]:
    """Parents come from each tweet's own file, since ``structure.json`` lacks many replies."""
    posts: dict[str, dict[str | None, Row]] = defaultdict(dict)
    labels, events = {}, {}
    for name, content in members(path, _FILE.search):
        event, kind, id_ = _FILE.findall(name)[0]
        events[id_] = event
        try:
            value = json.loads(content)
            if kind == "non-rumours":
                labels[id_] = "non-rumor"
            elif name.endswith("annotation.json"):
                labels[id_] = _veracity(value)
            if not name.endswith("annotation.json"):
                row = _row(name, value, id_)
                if "/reactions/" not in name or row.post_id != id_:  # the source may repeat there
                    posts[id_][row.post_id] = row
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise IrdnetError(f"{path}: cannot read {name} ({error!r}).") from error
    if not events:
        raise IrdnetError(
            f"{path} holds neither PHEME's <event>/rumours/<id>/ folders nor Twitter15's "
            "label.txt and source_tweets.txt."
        )
    for id_ in events:
        if id_ not in labels or id_ not in posts[id_]:
            raise IrdnetError(f"{path}: thread {id_} lacks its source tweet or annotation.json.")
    return [
        replace(assemble(id_, list(rows.values()), path), label=labels[id_], event=events[id_])
        for id_, rows in sorted(posts.items())
    ]


def _veracity(annotation: dict[str, Any]) -> str:
    if int(annotation.get("misinformation", 0)):
        return "false"
    return "true" if int(annotation.get("true", 0)) else "unverified"


def _row(name: str, tweet: dict[str, Any], thread_id: str) -> Row:
    id_, parent = str(tweet["id"]), str(tweet.get("in_reply_to_status_id") or thread_id)
    time = datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y").timestamp()
    return Row(
        name, cells.text(tweet["text"]), None, id_, None if id_ == thread_id else parent, time
    )
