import csv
import json
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdnet import IrdnetError, Post, Thread, read
from irdnet.data import archives

BIG = 731166399389962241  # past 2^53
HEADER = ["thread_id", "post_id", "parent_id", "text", "label", "time"]
ROWS = [
    [BIG, BIG, None, 'he said "no",\nthen left 🔥', "true", "2024-03-13 09:00"],
    [BIG, BIG + 2, BIG, "NA", "TRUE", "2024-03-13 09:01"],
    [BIG, BIG + 1, BIG + 2, "null", None, "2024-03-13 09:02"],
    [BIG, BIG + 3, 404, "; my parent was deleted", None, "2024-03-13 09:03"],
    [7, 7, None, "=1+1", "false", "2024-03-14 09:00"],
]
NINE = 1710320400
EXPECTED = [
    Thread(
        str(BIG),
        tuple(
            Post(r[3], parent, NINE + 60 * i)
            for i, (r, parent) in enumerate(zip(ROWS, (0, 0, 1, 0), strict=False))
        ),
        "true",
    ),
    Thread("7", (Post("=1+1", time=NINE + 86400),), "false"),
]


def write(path, rows, header=HEADER, above=(), **options):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(header, r, strict=True))) + "\n" for r in rows))
    elif path.suffix == ".parquet":
        pd.DataFrame(rows, columns=header, dtype=object).to_parquet(path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in (*above, header, *rows):
            book.active.append([str(c) if type(c) is int and c > 1e15 else c for c in row])
            for cell in book.active[book.active.max_row]:
                cell.data_type = cell.data_type.replace("f", "s")
        book.save(path)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            options = {"delimiter": "\t" if path.suffix == ".tsv" else ","} | options
            csv.writer(file, **options).writerows([*above, header, *rows])
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_every_format_gives_the_same_threads(suffix, tmp_path):
    assert read(write(tmp_path / f"a.{suffix}", ROWS)) == EXPECTED


@given(st.permutations(ROWS), st.sampled_from(",;|\t"), st.booleans())
def test_order_separator_titles_and_empty_rows_change_nothing(
    tmp_path_factory, rows, separator, ids
):
    header = [name.upper().replace("_", " ") for name in HEADER]
    rows = [rows[0], [], [""] * 6, *rows[1:]]
    path = tmp_path_factory.getbasetemp() / "a.csv"
    quoting = csv.QUOTE_ALL if ids else csv.QUOTE_MINIMAL
    write(path, rows, header, [["My threads, 2024"], []], delimiter=separator, quoting=quoting)
    assert sorted(read(path), key=lambda thread: -int(thread.id)) == EXPECTED


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y-%m-%dT%H:%MZ",
    ],
)
def test_date_spellings(spelling, tmp_path):
    rows = [[*row[:5], datetime.fromisoformat(row[5]).strftime(spelling)] for row in ROWS]
    assert read(write(tmp_path / "a.csv", rows)) == EXPECTED


def test_a_spreadsheets_day_numbers_and_two_spellings_of_an_accent(tmp_path):
    rows = [[1, "a", "caf\u00e9", 45364.375], [1, "b", "cafe\u0301", 45365]]
    found = read(write(tmp_path / "a.csv", rows, ["thread_id", "text", "label", "time"]))
    assert found == [Thread("1", (Post("a", 0, NINE), Post("b", 0, NINE + 15 * 3600)), "café")]


def test_text_and_label_alone_with_other_names(tmp_path):
    path = write(tmp_path / "a.xlsx", [["one", True], [2, 0]], ["Tweet", "y"], [["A title"]])
    expected = [Thread("1", (Post("one"),), "true"), Thread("2", (Post("2"),), "0")]
    assert read(path, {"text": "tweet", "label": "Y"}) == expected
    with pytest.raises(IrdnetError, match="no column named 'z'"):
        read(path, {"text": "tweet", "label": "z"})


def test_parents_alone_make_the_threads(tmp_path):
    rows = [[10, "9.0", "c"], [9, 1, "b"], [1, "", "a"], [5, "None", "d"]]
    found = read(write(tmp_path / "a.csv", rows, ["post_id", "parent_id", "text"]))
    assert found == [Thread("1", (Post("a"), Post("b"), Post("c", 1))), Thread("5", (Post("d"),))]


def test_bare_quotes_in_a_tsv_swallow_no_row(tmp_path):
    (path := tmp_path / "a.tsv").write_text('text\tlabel\n"opens\ta\nmiddle\tb\ncloses"\tc\n')
    assert [thread.source.text for thread in read(path)] == ['"opens', "middle", 'closes"']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n", "is empty"),
        ("tweet,label\na,b", "row 1: no column is named 'text'"),
        ("text,text\na,b", "row 1: two columns"),
        ("thread_id,text\n1,a\n7.31166E+17,b", "row 3: .*lost digits"),
        ("thread_id,text\n731166399389962240.0,b", "row 2: .*lost digits"),
        ("thread_id,text\n1,a\n,b", "row 3: the thread_id is empty"),
        ("thread_id,text,label\n1,a,x\n1,b,y", "row 3: .*two labels: 'x' \\(row 2\\), 'y'"),
        ("thread_id,post_id,parent_id,text\n1,1,,a\n1,2,3,b\n1,3,2,c", "row 3: .*cycle"),
        ("thread_id,post_id,parent_id,text\n1,2,3,b\n1,3,2,c", "row 2: .*cycle"),
        ("post_id,parent_id,text\n1,,a\n2,3,b\n3,2,c", "row 3: .*cycle"),
        ("thread_id,post_id,parent_id,text\n1,2,1,b\n1,3,1,c", "row 2: .*no source"),
        ("thread_id,post_id,text\n1,2,a\n1,2,b", "row 3: .*post 2 twice"),
        ("text,label\na, b,c", "row 2: 3 cells"),
        ('text,label\n"a,b\nc,d', "row 2: .*quote"),
        ("text,label\n,b", "row 2: .*without text"),
        ("text,time\na,01/02/2024", "row 2: .*day or the month"),
        ("text,time\na,13/02/2024\nb,02/13/2024", "row 3: day and month"),
        ("text,time\na,yesterday", "row 2: .*not a time"),
        ("text\n" + "a" * 100_001, "row 2: .*limit"),
        ("thread_id,text\n" + "1,a\n" * 50_001, "row 50002: .*limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_file_and_row(content, message, tmp_path):
    (path := tmp_path / "bad.csv").write_text(content)
    with pytest.raises(IrdnetError, match=f"bad.csv.*{message}"):
        read(path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx", "zip", "doc"])
def test_a_file_that_is_not_what_it_says(suffix, tmp_path):
    (path := tmp_path / f"bad.{suffix}").write_bytes(b"\xff\xfe\x00junk")
    with pytest.raises(IrdnetError, match=f"bad.{suffix}"):
        read(path)


def test_a_long_id_stored_as_a_spreadsheet_number_is_refused(tmp_path):
    with pytest.raises(IrdnetError, match=r"row 2: .*lost digits"):
        read(write(tmp_path / "a.xlsx", [[float(BIG), "a"]], ["thread_id", "text"]))


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    with pytest.raises(IrdnetError, match="limit"):
        read(write(tmp_path / "a.csv", ROWS))
