"""Twitter15 and Twitter16 (Ma, Gao and Wong 2017), with replies from two later crawls."""

import csv
import re
from collections import defaultdict
from pathlib import Path

from irdnet.data import cells
from irdnet.data.archives import members, refuse_past_limit
from irdnet.data.download import Remote, fetch
from irdnet.data.thread import Post, Thread
from irdnet.errors import IrdnetError

_GITHUB = "https://raw.githubusercontent.com"
_LABELS = f"{_GITHUB}/majingCUHK/Rumor_RvNN/6d3bb2568dbbadbddb4ab1e9946a4857713f7aab/resource"
_SOURCES = (
    f"{_GITHUB}/Gsuhy-L/BiGCN-split/9615dd7602c7a727583794f95c01ddb18ce2960a"
    "/rumor_detection_acl2017"
)
FILES = {
    "twitter15": (
        Remote(
            "twitter15_labels.txt",
            f"{_LABELS}/Twitter15_label_All.txt",
            "33f1af574a7db145f2fe80dc84cf69f58b6497f3c91412919790fb6caa1ce97b",
        ),
        Remote(
            "twitter15_source_tweets.txt",
            f"{_SOURCES}/Twitter15/source_tweets.txt",
            "807453730c9cc805b3f46e9a36db805e23d11f4e4387920caadfe2e834c47b5e",
        ),
        Remote(
            "twitter15_replies.rar",
            f"{_GITHUB}/chunyuanY/RumorDetection/db497762e6254fa00207d70dc42f9a6a6ba9795a"
            "/dataset/twitter15/replies.rar",
            "8726f4fdb6e900124a963b1eeda636e64426eba36b95c5aba575368cada76e28",
        ),
    ),
    "twitter16": (
        Remote(
            "twitter16_labels.txt",
            f"{_LABELS}/Twitter16_label_All.txt",
            "6b750911d8376f09fb8add855efc2c73633eeea803ffceb4b08fa9f406e106d9",
        ),
        Remote(
            "twitter16_source_tweets.txt",
            f"{_SOURCES}/Twitter16/source_tweets.txt",
            "49f752d0f8cdefd3b178f43050ebe3b176e21901b47c27781683c7218af6522f",
        ),
        Remote(
            "twitter16_replies.csv",
            f"{_GITHUB}/joshchang0111/EMNLP2023-RumorDAS/2c2797101af023c556c7767ed8e806c08de80811"
            "/dataset/twitter16/data.csv",
            "ab9a49e5bbafa71c24cc2b44f763e94582f79ce5613d832e897cdb460b0dd59a",
        ),
    ),
}
_TWITTER_EPOCH_MS = 1288834974657
_SOURCE_LINE = re.compile(r"(?P<id>[^\t]+)\t(?P<value>.+)")
_LABEL_LINE = re.compile(r"(?P<value>.+):(?P<id>[^:]+)")


def read_benchmark(name: str) -> list[Thread]:
    """Download (once) and read ``twitter15`` or ``twitter16``."""
    labels, sources, crawl = map(fetch, FILES[name])
    texts = _by_id(sources, _SOURCE_LINE, "id, tab, text")
    replies = _flat_replies(crawl) if name == "twitter15" else _nested_replies(crawl)
    threads = []
    for line in _lines(labels.read_bytes()):
        label, event, id_ = line.split("\t")[:3]
        source = Post(texts[id_][1], time=posting_time(id_))
        threads.append(Thread(id_, (source, *replies.get(id_, ())), label, event))
    return threads


def read_release(folder: Path) -> list[Thread]:
    """A folder in the original layout, which has no reply text. ``label.txt`` may be absent."""
    sources, listing = folder / "source_tweets.txt", folder / "label.txt"
    texts = _by_id(sources, _SOURCE_LINE, "id, tab, text")
    labels = _by_id(listing, _LABEL_LINE, "label:id") if listing.exists() else {}
    for file, own, other in ((listing, labels, texts), (sources, texts, labels or texts)):
        for id_ in sorted(own.keys() - other.keys()):
            raise IrdnetError(f"{file}, row {own[id_][0]}: {id_} is missing from the other file.")
    return [
        Thread(id_, (Post(text, time=posting_time(id_)),), cells.name(labels.get(id_, (0, ""))[1]))
        for id_, (_, text) in texts.items()
    ]


def posting_time(tweet_id: str) -> float | None:
    """The Unix time that a tweet's id encodes, if it is such an id."""
    if not re.fullmatch(r"[0-9]{15,19}", tweet_id):
        return None
    return ((int(tweet_id) >> 22) + _TWITTER_EPOCH_MS) / 1000


def _by_id(path: Path, line: re.Pattern[str], form: str) -> dict[str, tuple[int, str]]:
    """Each id's row number and value."""
    refuse_past_limit(path, path.stat().st_size)
    found: dict[str, tuple[int, str]] = {}
    for number, raw in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if not (text := raw.decode("utf-8-sig")).strip():
                continue
            match = line.fullmatch(text.rstrip("\t"))
            if not match or not (id_ := cells.identifier(cells.unquote(match["id"]))):
                raise ValueError(f"expected {form}")
            # Quotes are ordinary characters here, unless a spreadsheet has evidently added them.
            resaved = text.startswith('"') or '""' in text
            given = cells.text(cells.unquote(match["value"]) if resaved else match["value"])
            first, value = found.setdefault(id_, (number, given))
            if value != given:
                raise ValueError(f"{id_} has another value in row {first}")
        except ValueError as error:
            raise IrdnetError(f"{path}, row {number}: {error}.") from error
    if not found:
        raise IrdnetError(f"{path} is empty.")
    return found


def _lines(content: bytes) -> list[str]:
    # Split as bytes: str.splitlines would also break at separators that occur inside tweets.
    return [line.decode() for line in content.splitlines() if line.strip()]


def _flat_replies(archive: Path) -> dict[str, list[Post]]:
    files = members(archive, lambda name: name.endswith(".txt"))
    return {Path(name).stem: [Post(text) for text in _lines(content)] for name, content in files}


def _nested_replies(table: Path) -> dict[str, list[Post]]:
    numbered: dict[str, dict[int, Post]] = defaultdict(dict)
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["parent_idx"] != "None":
                post = Post(row["text"], parent=int(row["parent_idx"]) - 1)
                numbered[row["source_id"]][int(row["self_idx"])] = post
    return {id_: [posts[i] for i in sorted(posts)] for id_, posts in numbered.items()}
