import csv
import inspect
import io
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import irdnet
from irdnet import cli
from irdnet.study import executors, saved

MANUAL = (Path(__file__).parents[1] / "book" / "own-data.md").read_text()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stop:
            cli.main()
        output = capsys.readouterr()
        assert stop.value.code == code, output.err
        return output

    return run


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    irdnet.train("demo").save(folder := tmp_path_factory.mktemp("saved") / "model")
    return folder


def table(name, rows, header=("text", "label")):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def test_the_manuals_commands(run):
    audit, train, predict, _, compare = (run(line) for line in re.findall(r"(?m)^\$ (.+)", MANUAL))
    assert "hold out whole events" in audit.out and "follow the date" in audit.out
    assert "synthetic" in train.err and "that training never saw" in predict.err
    assert predict.out.startswith(
        "thread_id,label,p_false,p_non-rumor,p_true,p_unverified\ndemo-000,false,"
    )
    assert len(predict.out.splitlines()) == 201
    assert Path("page.html").read_text().count("Intent mix") == 200
    assert re.search(r"event +BiGCN +0\.\d+ \[", compare.out)


def test_the_manuals_python_and_table(run, capsys):
    exec(re.search(r"(?s)```python\n(.+?)```", MANUAL)[1], {})
    assert capsys.readouterr().out.startswith("false {")
    Path("a.csv").write_text(re.search(r"(?s)```text\n(.+?)```", MANUAL)[1])
    assert [(len(t.posts), t.label, t.event) for t in irdnet.read("a.csv")] == [
        (2, "false", "ferry")
    ]


def test_the_cards_score_is_what_predict_gives(model, threads):
    from irdnet.data.folds import entries, partition

    truth = {entry.id: entry.label for entry in partition(entries(threads), "event", 0).test}
    loaded = irdnet.load(model)
    hits = [p.label == truth[p.thread_id] for p in loaded.predict(threads) if p.thread_id in truth]
    assert loaded.card["accuracy"] == pytest.approx(sum(hits) / len(truth))


def test_a_prediction_does_not_depend_on_the_other_rows(model, threads, monkeypatch):
    loaded = irdnet.load(model)
    mixed = [irdnet.Thread(t.id, (irdnet.Post(t.source.text[12:]),)) for t in threads[:40]]
    together = list(loaded.predict(mixed))
    adjusted = [list(p.probabilities.values()) for p in together]
    assert abs(loaded.detector.predict(mixed) - adjusted).max() > 0.005  # CAN is at work
    monkeypatch.setattr(saved, "CHUNK", 1)
    for a, b in zip(together, loaded.predict(mixed), strict=True):
        assert a.probabilities == pytest.approx(b.probabilities, abs=1e-5)


def test_near_duplicates_are_held_out_together_by_default(run):
    """Each story has a label of its own, so only a leak can score."""
    stories = [" ".join(saved.digest([i, j]) for j in range(3)) for i in range(120)]
    table("a.csv", [(f"{s} {n}", "ab"[i % 2]) for i, s in enumerate(stories) for n in range(6)])
    run("irdnet train a.csv --model tfidf --out safe")
    run("irdnet train a.csv --model tfidf --out flattering --split random")
    assert irdnet.load("safe").card["accuracy"] < 0.8 < irdnet.load("flattering").card["accuracy"]


def test_text_stays_text_in_csv_and_html(run, model):
    hostile = "<script>alert(1)</script>"
    table(
        "a.csv",
        [("=cmd()", hostile), ("=cmd()", hostile + "!"), (hostile, "wow")],
        ("thread_id", "text"),
    )
    rows = list(csv.reader(io.StringIO(run(f"irdnet predict {model} a.csv").out)))
    assert [row[0] for row in rows[1:]] == ["'=cmd()", hostile]
    lines = run(f"irdnet predict {model} a.csv --format jsonl").out.splitlines()
    assert json.loads(lines[0])["thread_id"] == "=cmd()"
    run(f"irdnet explain {model} a.csv --out page.html")
    assert (
        "<script" not in Path("page.html").read_text()
        and "&lt;script" in Path("page.html").read_text()
    )


@pytest.mark.parametrize("command", ["train demo --model tfidf", "explain {model} demo"])
@pytest.mark.parametrize("out", ["mine", "mine/notes.txt", "mine/notes.txt/model"])
def test_out_never_destroys_what_is_there(command, out, run, model):
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    assert out in run(f"irdnet {command.format(model=model)} --out {out}", code=1).err
    assert [path.read_text() for path in Path("mine").iterdir()] == ["keep"]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("weights.safetensors", lambda raw: raw[:-4], "damaged"),
        ("model.json", lambda raw: raw.replace(b'"false"', b'"fake"'), "damaged"),
        ("model.json", lambda raw: b"[]", "damaged"),
        ("model.json", lambda raw: raw.replace(b'"format": 1', b'"format": 2'), "newer irdnet"),
    ],
)
def test_a_damaged_or_newer_model(file, change, message, run, model):
    path = Path(shutil.copytree(model, "copy"), file)
    path.write_bytes(change(path.read_bytes()))
    assert message in run("irdnet predict copy demo", code=1).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nothing.csv", "does not exist"),
        ("train demo --model bert", "no model 'bert'"),
        ("train demo --model timestamp", "no detector"),
        ("train demo --encoder .", "Cannot load the model"),
        ("train demo --set max_epoch=1", "max_epochs"),
        ("train demo --set seed=x", "seed"),
        ("train demo --split none", "no split"),
        ("train a.csv --model tfidf", "'rare' is too small"),
        ("train a.csv", "'rare' is too small"),  # before any model is downloaded
        ("train a.csv --column label", "OURS=YOURS"),
        ("compare demo --executor cloud", "executor"),
    ],
)
def test_bad_input_gets_one_line(line, message, run):
    table("a.csv", [*((saved.digest(i), "ab"[i % 2]) for i in range(40)), ("once", "rare")])
    output = run(f"irdnet {line}", code=1)
    assert message in output.err and len(output.err.splitlines()) == 1
    assert not Path("model").exists()


def test_a_fault_late_in_the_file_comes_before_any_output(run, model, monkeypatch):
    monkeypatch.setattr(saved, "CHUNK", 1)
    table("a.csv", [("fine", ""), ("fine too", ""), ("", "no text")])
    assert run(f"irdnet predict {model} a.csv", code=1).out == ""


def test_compare_resumes(run, monkeypatch):
    first = run("irdnet compare demo --models tfidf,majority --folds 2 --store runs")
    monkeypatch.delattr(executors, "evaluate")
    assert run("irdnet compare demo --models tfidf,majority --folds 2 --store runs") == first


@pytest.mark.parametrize("name", [name for name in irdnet.__all__ if name != "IrdnetError"])
def test_a_public_signature_can_be_inspected(name):
    assert inspect.signature(getattr(irdnet, name)).parameters
