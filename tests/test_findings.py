import pandas as pd
import pytest

from irdnet.report import findings


@pytest.fixture
def table():
    rows = [
        ("irdnet", "random", "default", 10, 0.80),
        ("irdnet", "event", "default", 10, 0.40),
        ("irdnet", "random", "no-ecl", 10, 0.99),
        ("tfidf", "random", "default", 10, 0.85),
        ("tfidf", "event", "default", 10, 0.45),
        ("rvnn", "random", "default", 10, 0.70),
        ("rvnn", "event", "default", 2, 0.10),
        ("gacl", "random", "default", 1, 0.98),
        ("majority", "random", "default", 10, 0.25),
        ("majority", "event", "default", 10, 0.20),
        ("timestamp", "random", "default", 10, 0.90),
        ("timestamp", "event", "default", 10, 0.75),
        ("timestamp", "time", "default", 1, 0.30),
        ("blend", "random", "default", 10, 0.95),
        ("blend", "event", "default", 0, float("nan")),
    ]
    columns = ["model", "split", "variant", "folds", "accuracy"]
    return pd.DataFrame(rows, columns=columns).assign(dataset="twitter16")


def test_the_cost_of_unseen_events_counts_text_models_with_equal_folds(table):
    sentence = findings.leakage(table)
    assert "0.80 to 0.85 under the paper's random split, and 0.40 to 0.45 on events" in sentence


def test_the_posting_time_is_reported_on_unseen_events_too(table):
    assert findings.leakage(table).endswith(
        "The posting time alone scores 0.900 on Twitter16 under the random split, "
        "and 0.750 on Twitter16 on unseen events."
    )
    assert "posting time" not in findings.leakage(table[table.model != "timestamp"])


def test_the_best_rival_reads_text_and_has_every_fold(table):
    assert findings.best_rival(table).endswith("the best is TF-IDF on Twitter16 (0.850).")


def test_blend_is_reported_only_under_the_splits_that_were_run(table):
    assert findings.blend(table).endswith("scores 0.950 on Twitter16 under the random split.")
    assert findings.blend(table[table.model != "blend"]) == ""
