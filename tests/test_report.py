from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from irdnet.data.folds import partition
from irdnet.detectors.registry import resolve
from irdnet.report import (
    blend,
    effects,
    findings,
    plots,
    published,
    remarks,
    scores,
    tables,
)
from irdnet.report.claims import claims
from irdnet.study import grid
from irdnet.study.evaluate import EPSILONS, REPLIES
from irdnet.study.grid import Experiment
from irdnet.study.store import Record
from irdnet.study.study import Result, Study


def made_up(study, experiment, accuracy, folds=10):
    """Records whose errors are nested: a better model is right wherever a worse one is."""
    corpus, records = study.corpus(experiment.dataset), []
    luck = dict(
        zip(corpus.entries, np.random.default_rng(0).random(len(corpus.entries)), strict=True)
    )
    for fold in range(folds):
        spec = study.spec(experiment, fold)
        test = partition(corpus.entries, "random", fold, train_folds=spec.train_folds).test
        rows = np.eye(4)[[(corpus.labels.index(e.label) + (luck[e] > accuracy)) % 4 for e in test]]
        attack = np.tile(np.eye(4)[3], (len(EPSILONS), len(test), 1))  # all become unverified
        arrays = {"test": rows, "replies": np.stack([rows] * len(REPLIES)), "attack": attack}
        axes = {"replies": REPLIES, "epsilons": EPSILONS}
        records.append(Record(vars(spec), corpus.labels, [0.25] * 4, [], axes, {}, arrays))
    return Result(experiment, corpus, records)


def test_verdicts_follow_made_up_records():
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    accuracies = {
        full: 0.8,
        replace(full, variant="no-capsules"): 0.6,
        replace(full, variant="no-ecl"): 0.8,
        replace(full, variant="no-bertweet"): 0.5,
        grid.at("twitter16", "intents", 8): 0.95,
        replace(full, variant="intent-head"): 0.9,
        replace(full, variant="intent-head+no-icl"): 0.7,
        **{replace(full, model=model): 0.5 for model in grid.BASELINES},
        replace(full, model="cican-like"): 1.0,
    }
    results = {e: made_up(study, e, accuracy) for e, accuracy in accuracies.items()}
    results[few] = made_up(study, few := replace(full, variant="no-icl"), 0.8, folds=1)
    judged = claims(results, study)
    found = dict(zip(judged.claim.str.removesuffix(" on Twitter16"), judged.verdict, strict=True))
    expected = {
        "IRDNet's accuracy is 0.909": "not testable here",
        "IRDNet beats every baseline": "supported",
        "IRDNet beats every baseline after four replies": "supported",
        "BERTweet beats BERT": "not testable here",
        "The capsules raise accuracy": "supported",
        "The event-level loss raises accuracy": "not supported",
        "The intent-level loss raises accuracy": "inconclusive",
        "The BiLSTM raises accuracy": "not run yet",
        "K = 4 is best": "not supported",
        "Perturbation moves predictions to unverified": "supported",
    }
    assert {claim: found[claim] for claim in expected} == expected
    notes = dict(zip(found, judged.note, strict=True))
    assert "intents, it is supported" in notes["The intent-level loss raises accuracy"]
    assert len(judged) >= 15 and "stand-in" in judged.note[0]
    assert f"{judged.measured[0]:.3f} on Twitter16" in findings.headline(scores.scores(results))

    study.encoder = "vinai/bertweet-large@0123456789abcdef"
    assert claims(results, study).verdict[0] == "not supported"
    del results[replace(full, model="gacl")]
    assert claims(results, study).verdict[1] == "inconclusive"
    assert claims(results, Study("demo")).empty


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.2, "supported"), (1, "not supported")])
def test_even_a_large_difference_needs_three_folds(accuracy, verdict):
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    bare, results = replace(full, variant="no-ecl"), {full: made_up(study, full, 0.6)}
    for folds, expected in ((2, "inconclusive"), (3, verdict)):
        results[bare] = made_up(study, bare, accuracy, folds)
        (row,) = claims(results, study).query("chapter == 'ablations' and n > 0").itertuples()
        assert row.verdict == expected and ("needs 3 folds" in row.note) == (folds == 2)
        assert ("1 had too few" in findings.tally(claims(results, study))) == (folds == 2)
        assert ("unlucky" in remarks.variants(scores.against(results))) == (folds == 2)


def test_the_contrastive_modules_sentence_has_the_sign_of_its_gain():
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    bare = replace(full, variant="no-ihclm")
    assert not findings.contrast(claims({full: made_up(study, full, 1)}, study))
    results = {full: made_up(study, full, 0), bare: made_up(study, bare, 1)}
    assert "by −1.000 [" in findings.contrast(claims(results, study))


def test_only_variants_whose_interval_excludes_zero_are_named():
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    results = {full: made_up(study, full, 1)}
    assert not remarks.variants(scores.against(results))
    for variant, accuracy, folds, expected in (
        ("no-ecl", 1, 1, "are +0.000, each on 82 threads. No interval excludes zero."),
        ("no-bilstm", 0, 10, "818 threads. Only the interval of w/o BiLSTM on Twitter16 (−1.000"),
        ("no-icl", 0, 10, "and w/o ICL on Twitter16 (−1.000"),
    ):
        experiment = replace(full, variant=variant)
        results[experiment] = made_up(study, experiment, accuracy, folds)
        sentence = remarks.variants(scores.against(results))
        assert expected in sentence and "ECL" not in sentence
    ours, printed = plots.gaps(scores.against(results), "variant", "").axes[0].lines[1:]
    assert list(ours.get_xdata()) == [0, -1, -1]
    assert list(printed.get_xdata()) == pytest.approx([-0.027, -0.009, -0.025])


def test_the_remarks_count_what_their_tables_hold():
    changes = {"twitter15": pd.DataFrame([[5, 1], [2, 0]])}
    assert remarks.attack(changes, 0.1).endswith("is 37.5% on Twitter15.")
    columns = ["model", "n", "changed", "for the better", "for the worse"]
    effect = [("rvnn", 10, 3, 1, 2), ("irdnet", 10, 1, 1, 0), ("gacl", 10, 4, 0, 3)]
    assert remarks.can_changes(pd.DataFrame(effect, columns=columns)) == (
        "CAN changes 1 of IRDNet's 10 predictions: 1 for the better and 0 for the worse. "
        "CAN changes 7 of the other models' 20 predictions: 1 for the better and 5 for the worse."
    )
    shifted = {"without CAN": [0.5], "CAN, training prior": [0.4], "CAN, true prior": [0.7]}
    sentence = remarks.can_under_shift(pd.DataFrame(shifted))
    assert "by −0.100. With the true" in sentence and sentence.endswith("+0.200.")
    curve = pd.DataFrame({"dataset": "d", "model": "irdnet", "x": [32, 0], "value": [0.9, 0.6]})
    assert "32 replies, IRDNet's accuracy goes from 0.600 to 0.900" in remarks.replies(curve)


def test_a_model_keeps_its_colour_whatever_else_is_drawn():
    def colour(*models):
        rows = [("d", model, x, 0.5) for model in models for x in (0, 1)]
        frame = pd.DataFrame(rows, columns=["dataset", "model", "x", "value"])
        return plots.lines(frame, "model", "").axes[0].lines[-1].get_color()

    assert colour("bigcn") == colour("IRDNet, w/o IHCLM", "BiGCN") != colour("rvnn")


@pytest.mark.parametrize(("cosine", "collapsed"), [(0.999, True), (0.5, False)])
def test_intents_are_called_collapsed_only_when_all_are_alike(cosine, collapsed):
    use = pd.DataFrame({"reading": [*"aaab"], "cosine between intents": [np.nan, 1, cosine, 0.9]})
    sentence = remarks.collapse(use)
    assert sentence.startswith("With a, the intents collapse") == collapsed
    assert sentence.endswith("With b, the intents' mean cosine is 0.900.")


def test_models_with_unequal_folds_are_compared_on_those_they_share():
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    floor, unrun = replace(full, model="majority"), replace(full, model="gacl")
    results = {full: made_up(study, full, 1, folds=3), floor: made_up(study, floor, 0)}
    shared = scores.shared_folds(results | {unrun: made_up(study, unrun, 1, folds=0)})
    assert list(shared) == [full, floor, unrun] and shared[full].tested == shared[floor].tested
    sentence = findings.unseen_events(scores.macro_f1s(shared))
    assert "3 folds" in sentence and "1.00 (IRDNet)" in sentence and sentence.endswith(" 0.00.")


@pytest.mark.parametrize(("accuracy", "outcome"), [(0.85, "missed"), (0.97, "met")])
def test_blends_aim_and_calibration_follow_the_records(accuracy, outcome):
    study, ours = Study("reference", "twitter16"), Experiment("twitter16", model="blend")
    rival = replace(ours, model="tfidf")
    results = {ours: made_up(study, ours, accuracy), rival: made_up(study, rival, 0.7)}
    assert blend.headline(results).outcome.tolist() == [outcome]
    (gap,) = blend.gaps(results, "model").random
    assert -float(gap.split()[0].removeprefix("−")) == pytest.approx(0.7 - accuracy, abs=0.03)
    error = blend.calibration(results)["calibration error"][0]  # every made-up row is certain
    assert error == pytest.approx(1 - accuracy, abs=0.03)


def test_abstaining_drops_the_least_sure_threads():
    study, ours = Study("reference", "twitter16"), Experiment("twitter16", model="blend")
    result, perfect = (made_up(study, ours, accuracy) for accuracy in (0.6, 1))
    for record, right in zip(result.records, perfect.records, strict=True):
        record.arrays["test"][(record.arrays["test"] != right.arrays["test"]).any(1)] += 0.2
    by_share = blend.coverage({ours: result}).set_index("x").value
    assert by_share[0.5] == 1 and by_share[1] == pytest.approx(0.6, abs=0.05)


def test_the_attacks_curve_starts_without_an_attack():
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    curve = scores.curve({full: made_up(study, full, 1)}, "attack")
    assert list(curve.x) == [0, *EPSILONS]
    assert list(curve.value[:2]) == pytest.approx([1, 201 / 818])


def test_only_irdnets_scores_include_can():
    study, found = Study("reference", "twitter16"), {}
    for model in ("irdnet", "bigcn"):
        result = made_up(study, Experiment("twitter16", model=model), 1.0, folds=1)
        rows = result.records[0].arrays["test"]
        rows[:] = [0.97, 0.01, 0.01, 0.01]
        rows[0] = [0.35, 0.33, 0.31, 0.01]
        found[model] = scores.predictions(result).predicted[0]
        assert effects.can_effect(result)["changed"] == 1
    assert found == {"irdnet": "non-rumor", "bigcn": "false"}


def test_the_published_table_against_itself():
    rows = published.inconsistent_rows().set_index(["dataset", "model"])
    assert rows.loc[("twitter16", "irdnet"), "above every F1"]
    assert ("twitter15", "irdnet") not in rows.index


def test_each_searched_default_is_the_winner_on_validation_data():
    study = Study()
    study.may_train = False
    winners = scores.search(study.chapter("comparison")).query("chosen")
    assert len(winners)
    for model, candidate in winners[["model", "candidate"]].to_numpy():
        assert resolve(model, grid.parse_settings(candidate.split("+"))) == resolve(model, {})


def test_a_label_stays_text_in_a_page():
    row = tables.markdown(pd.DataFrame({"label": ["<b>a|b</b>\n$x$"]})).splitlines()[-1]
    assert row == r"| \<b\>a\|b\</b\> \$x\$ |"


def test_protection_is_the_paired_gap_under_attack_and_needs_both_models():
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    without = replace(full, variant="no-ecl")
    results = {full: made_up(study, full, 1), without: made_up(study, without, 1, folds=0)}
    assert remarks.protection(effects.protection(results, 0.001), 0.001) == ""

    results[without] = made_up(study, without, 1)
    for record in results[full].records:
        record.arrays["attack"] = np.stack([record.arrays["test"]] * len(EPSILONS))
    gaps = effects.protection(results, 0.001)
    others = np.mean([entry.label != "unverified" for entry in results[full].tested])
    assert gaps.difference.item() == pytest.approx(others)
    assert f"by +{others:.3f} [" in remarks.protection(gaps, 0.001)


def test_the_answer_names_the_supported_claims_and_no_others():
    study, results = Study("reference"), {}
    for full in map(Experiment, study.datasets):
        for variant, accuracy in (("default", 0.8), ("no-ecl", 0.8), ("no-bilstm", 0.6)):
            experiment = replace(full, variant=variant)
            results[experiment] = made_up(study, experiment, accuracy, folds=3)
    judged = claims(results, study).query("chapter == 'ablations'")
    expected = "Supported: “The BiLSTM raises accuracy”, on Twitter15 and Twitter16."
    assert findings.upheld(judged) == expected
    assert findings.upheld(judged[judged.verdict != "supported"]) == ""
    assert findings.upheld(pd.DataFrame()) == ""


@pytest.mark.parametrize(("folds", "column"), [(1, None), (2, ["–", 82])])
def test_the_paired_n_is_shown_only_where_it_differs_from_n(folds, column):
    study, full = Study("reference", "twitter16"), Experiment("twitter16")
    other = replace(full, variant="no-ecl")
    results = {full: made_up(study, full, 0.8, 1), other: made_up(study, other, 0.7, folds)}
    table = tables.accuracies(scores.against(results), ["variant"])
    assert table.to_dict("list").get("paired n") == column


def test_the_contrastive_share_is_what_cross_entropy_leaves_of_the_total():
    losses = {"cross_entropy": [1.8, 1, 0.1], "total": [2, 1, 0.4]}
    history = pd.DataFrame({"dataset": "twitter16", **losses})
    assert "from 10.0% to 75.0% on Twitter16." in remarks.contrastive_share(history)
    assert remarks.contrastive_share(pd.DataFrame()) == ""
