"""What a release stored must open in every later one. Commit 96ef42f wrote these: keep them."""

import json
from pathlib import Path

import numpy as np
import pytest

from irdnet import load
from irdnet.report import scores
from irdnet.study.study import Study

FOLDER = Path(__file__).with_name("released") / "format-1"
PREDICTIONS = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_saved_model_predicts_as_it_did(name, threads):
    found = [list(p.probabilities.values()) for p in load(FOLDER / name).predict(threads[:3])]
    np.testing.assert_allclose(found, PREDICTIONS[name], atol=1e-3)


def test_a_record_is_found_by_its_key_and_opens_whole():
    study = Study("reference", store=FOLDER)
    study.may_train = False
    result = study.one_run("twitter16/random/irdnet/default/0")
    assert result.records[0].arrays.keys() == {"validation", "test", "replies", "attack"}
    assert scores.predictions(result).hit.sum() == 71
