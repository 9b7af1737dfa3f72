import hashlib
import json
import random
import tarfile
import threading
from collections import Counter
from ctypes.util import find_library
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdnet import IrdnetError, Post, Thread, read
from irdnet.data.download import Remote, fetch
from irdnet.data.duplicates import near_duplicate_groups
from irdnet.data.folds import Entry, assign, entries, partition, rotations
from irdnet.data.thread import fingerprint
from irdnet.data.twitter import posting_time
from irdnet.study import manifest

CONTENT = b"the whole file\n" * 100


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(
            {"/cut": CONTENT[:99], "/corrupt": CONTENT.upper()}.get(self.path, CONTENT)
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def remote(monkeypatch, empty_cache):
    monkeypatch.delenv("IRDNET_DATA_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, checksum = f"http://127.0.0.1:{server.server_port}", hashlib.sha256(CONTENT)
        yield lambda path: Remote("labels.txt", f"{address}/{path}", checksum.hexdigest())
        server.shutdown()


def test_a_download_is_checked_kept_and_mended(remote):
    path = fetch(remote("good"))
    assert fetch(remote("missing")).read_bytes() == CONTENT  # the kept copy serves
    path.write_bytes(b"rotten")
    assert fetch(remote("good")).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "cause"), [("missing", "404"), ("cut", "Incomplete"), ("corrupt", "checksum")]
)
def test_a_failed_download_says_why_and_leaves_nothing(path, cause, remote, empty_cache):
    with pytest.raises(IrdnetError, match=rf"labels.txt from http://.*/{path}.*{cause}.*MIRROR"):
        fetch(remote(path))
    assert not list((empty_cache / "downloads").iterdir())


def test_the_mirror_is_checked_too(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("IRDNET_DATA_MIRROR", str(tmp_path))
    (tmp_path / "labels.txt").write_bytes(b"another file")
    with pytest.raises(IrdnetError, match="checksum"):
        fetch(remote("good"))
    (tmp_path / "labels.txt").write_bytes(CONTENT)
    assert fetch(remote("missing")).read_bytes() == CONTENT


def test_cutting_a_thread():
    thread = Thread("t", (Post("s", time=0), Post("a", 2, 60), Post("b", 0, 7200)))
    assert thread.first(1) == thread.within(1) == Thread("t", (thread.source, Post("a", 0, 60)))
    assert thread.within(2) == thread


@pytest.mark.parametrize("posts", [(), (Post("s"), Post("a", 1)), (Post("s"), Post("a", 5))])
def test_a_thread_must_be_a_tree(posts):
    with pytest.raises(IrdnetError, match="source"):
        Thread("t", posts)


def corpus(seed):
    rng = random.Random(seed)
    events = [(f"e{i}", "abc"[i % 3], rng.randint(1, 9)) for i in range(rng.randint(30, 60))]
    return [Entry(f"{e}-{i}", label, e, rng.random()) for e, label, n in events for i in range(n)]


@given(st.integers(0, 10**6), st.sampled_from(["random", "event", "time"]))
def test_splits_part_the_threads_whatever_their_order(seed, split):
    rows = corpus(seed)
    parts = [partition(rows, split, fold) for fold in range(rotations(rows, split))]
    assert parts[0] == partition(rows[::-1], split, 0)
    for train, validation, test in parts:
        assert sorted(train + validation + test) == sorted(rows)
        if split == "event":
            sides = [{row.event for row in side} for side in (train, validation, test)]
            assert sum(map(len, sides)) == len(set.union(*sides))
    if split == "time":
        for label in "abc":
            a, b, c = (sorted(r.time for r in side if r.label == label) for side in parts[0])
            assert a[-1] < b[0] <= b[-1] < c[0]
    else:
        assert sorted(row for part in parts for row in part.test) == sorted(rows)


@given(st.integers(0, 10**6))
def test_random_folds_are_stratified_and_follow_the_seed(seed):
    rows = corpus(seed)
    folds = assign(rows, "random")
    for label in "abc":
        sizes = Counter(folds[row.id] for row in rows if row.label == label)
        assert len(sizes) == 10 and max(sizes.values()) - min(sizes.values()) <= 1
    assert folds != assign(rows, "random", seed=1)


def test_sizes_of_the_parts(threads):
    rows = entries(threads)
    assert list(map(len, partition(rows, "random", 9))) == [140, 40, 20]
    assert list(map(len, partition(rows, "random", 9, train_folds=1))) == [20, 40, 140]
    train, validation, test = partition(rows, "leave-one-out", 3)
    assert (len(train), len(validation), len({row.event for row in test})) == (156, 40, 1)


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(IrdnetError, match=r"'rare' is too small.*thread x"):
        partition([*corpus(0), Entry("x", "rare", "x", 0)], "random", 0)


@pytest.mark.parametrize("name", manifest.LISTED)
def test_the_manifests_folds_are_still_what_the_code_deals(name):
    rows = manifest.listing(name).entries
    head, *lines = (
        line.split(",") for line in (manifest.folder() / f"{name}.csv").read_text().splitlines()
    )
    for split in manifest.LISTED[name]:
        assert assign(rows, split) == {
            line[0]: int(line[head.index(f"{split} fold")]) for line in lines
        }


def test_the_manifest_gives_back_each_threads_own_event_and_time():
    rows = manifest.listing("twitter16").entries
    assert len({row.event for row in rows}) == 182
    assert all(row.time == posting_time(row.id) for row in rows)


def test_the_fingerprint_ignores_order_and_nothing_else(threads):
    assert fingerprint(threads) == fingerprint(threads[::-1])
    assert fingerprint(threads) != fingerprint([threads[0].unlabelled(), *threads[1:]])


def test_near_duplicates():
    same = [
        "The ferry to the island sank this morning, say police",
        "RT @news: the ferry to the island sank this morning say police https://t.co/x",
        "the ferry to the island sank this morning, police say",
    ]
    others = ["the bakery on the island opens this morning", "!!!", "新闻"]
    groups = near_duplicate_groups(same + others)
    assert len({groups[text] for text in same}) == 1 and len(set(groups.values())) == 4
    assert groups == near_duplicate_groups((same + others)[::-1])


def test_the_original_twitter_layout(tmp_path):
    (tmp_path / "label.txt").write_text("TRUE:731166399389962241\r\n\r\nnon-rumor:7\n")
    (tmp_path / "source_tweets.txt").write_bytes(
        '\ufeff731166399389962241\t"a" b\u2028c\r\n7\tNA'.encode()
    )
    assert read(tmp_path) == [
        Thread("731166399389962241", (Post('"a" b\u2028c', time=1463158628.686),), "true"),
        Thread("7", (Post("NA"),), "non-rumor"),
    ]
    (tmp_path / "source_tweets.txt").write_text('731166399389962241\t"a"\n7\t"say ""b"""\t')
    assert [thread.source.text for thread in read(tmp_path)] == ['"a"', 'say "b"']
    (tmp_path / "label.txt").write_text("true:7\nfalse:7\n")
    with pytest.raises(IrdnetError, match=r"label.txt, row 2: 7 has another value in row 1"):
        read(tmp_path)
    (tmp_path / "label.txt").write_text("true:7\n")
    with pytest.raises(IrdnetError, match=r"source_tweets.txt, row 1: .* missing"):
        read(tmp_path)


def test_pheme_as_folder_and_archive(tmp_path):
    def tweet(id_, parent, second):
        time = f"Thu Jan 01 00:00:{second:02} +0000 1970"
        return {
            "id": id_,
            "text": f"post {id_}",
            "in_reply_to_status_id": parent,
            "created_at": time,
        }

    files = {
        "rumours/1/annotation.json": {"misinformation": "0", "true": "1"},
        "rumours/1/source-tweets/1.json": tweet(1, None, 0),
        "rumours/1/reactions/1.json": tweet(1, None, 0),
        "rumours/1/reactions/2.json": tweet(2, 3, 9),
        "rumours/1/reactions/3.json": tweet(3, 404, 5),
        "rumours/1/reactions/._3.json": "made by a Mac",
        "rumours/4/annotation.json": {"misinformation": 0},
        "rumours/4/source-tweets/4.json": tweet(4, 77, 0),
        "non-rumours/5/source-tweets/5.json": tweet(5, None, 0),
    }
    for name, value in files.items():
        path = tmp_path / "all" / "fire-all-rnr-threads" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "all", "all")
    posts = Post("post 1", 0, 0), Post("post 3", 0, 5), Post("post 2", 1, 9)
    found = read(tmp_path / "all")
    assert found[0] == Thread("1", posts, "true", "fire")
    assert [thread.label for thread in found] == ["true", "unverified", "non-rumor"]
    if not find_library("archive"):
        pytest.skip("archives need libarchive")
    assert read(tmp_path / "all.tar.gz") == found
