import html
import os
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from irdnet import IrdnetError
from irdnet.book import notebooks
from irdnet.book.reproduce import reproduce
from irdnet.files import home
from irdnet.report import tables
from irdnet.study.grid import CHAPTERS


@pytest.mark.parametrize("name", notebooks.sources())
def test_a_notebook_has_parameters_captions_no_outputs_and_a_place_in_the_book(name):
    cells = nbformat.read(notebooks.sources()[name], 4).cells
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == 1
    assert not any(cell.get("outputs") for cell in cells)
    for cell in cells:
        if "page.figure(" in cell.source:
            assert cell.metadata.mystnb.figure.caption and cell.metadata.mystnb.image.alt
    assert f"chapters/{name}\n" in (home() / "book" / "_toc.yml").read_text()


def test_every_chapter_of_the_grid_has_its_notebook():
    assert CHAPTERS.keys() <= notebooks.sources().keys()


def test_the_runner_refuses_a_misspelt_parameter_and_a_missing_tag(tmp_path):
    with pytest.raises(IrdnetError, match=r"no parameter 'fold'.*folds"):
        notebooks.run(notebooks.sources()["can"], tmp_path, {"fold": 1})
    notebook = nbformat.read(notebooks.sources()["can"], 4)
    for cell in notebook.cells:
        cell.metadata.tags = []
    nbformat.write(notebook, tmp_path / "untagged.ipynb")
    with pytest.raises(IrdnetError, match="no cell tagged"):
        notebooks.run(tmp_path / "untagged.ipynb", tmp_path / "out", {"folds": 1})


def test_reproducing_one_run_trains_it_anew_and_leaves_the_record(tmp_path, monkeypatch, capsys):
    (tmp_path / "notebooks").symlink_to(home() / "notebooks")
    monkeypatch.setenv("IRDNET_HOME", str(tmp_path))
    monkeypatch.setenv("IRDNET_PROFILE", "demo")
    monkeypatch.setenv("IRDNET_STORE", "")
    reproduce(run="demo/random/tfidf/default/3", dry_run=True)
    (record,) = tmp_path.rglob("*.safetensors")
    before = record.read_bytes()
    reproduce(run="demo/random/tfidf/default/3")
    folder = tmp_path / os.environ["IRDNET_STORE"]
    assert capsys.readouterr().out.startswith("1 run(s)") and record.read_bytes() == before
    assert [path.name for path in folder.rglob("*.safetensors")] == [record.name]
    assert pd.read_csv(folder / "comparison.csv")[["n", "changed"]].values.tolist() == [[20, 0]]


def test_the_built_page_shows_a_tables_text_as_it_was_typed(tmp_path):
    typed = """irdnet --help --- it's "so"... <b>*a*</b> $x$"""
    shutil.copy(home() / "book" / "_config.yml", tmp_path)
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: page\n")
    (tmp_path / "page.md").write_text("# A\n\n" + tables.markdown(pd.DataFrame({"text": [typed]})))
    build = "from jupyter_book.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", build, "build", tmp_path], check=True)
    page = (tmp_path / "_build" / "html" / "page.html").read_text(encoding="utf-8")
    assert html.unescape(page.split("<td><p>")[1].split("<")[0]) == typed
