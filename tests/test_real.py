"""On the real files and small real models: pytest -m network."""

from collections import Counter

import numpy as np
import pytest

import irdnet
from irdnet.features.normalize import normalize
from irdnet.features.paraphrase import Paraphraser
from irdnet.features.rewrites import is_copy, split_placeholders
from irdnet.study import manifest
from irdnet.study.corpus import Corpus
from irdnet.study.evaluate import evaluate
from irdnet.study.grid import Experiment
from irdnet.study.study import Study

pytestmark = pytest.mark.network
COUNTS = {  # non-rumor, false, true, unverified; events; replies; threads without replies
    "twitter15": ([374, 370, 372, 374], 298, 20_954, 205),
    "twitter16": ([205, 205, 207, 201], 182, 17_800, 23),
    "pheme": ([4023, 638, 1067, 697], 9, 98_157, 677),
}


@pytest.mark.parametrize("name", COUNTS)
def test_the_readers_give_the_known_counts_and_the_manifests_fingerprint(name):
    corpus = Corpus(name)
    try:
        threads = corpus.threads
    except irdnet.IrdnetError as error:
        if "IRDNET_PHEME" not in str(error):
            raise
        pytest.skip("PHEME must be downloaded by hand")
    labels = Counter(thread.label for thread in threads)
    assert COUNTS[name] == (
        [labels[label] for label in ("non-rumor", "false", "true", "unverified")],
        len({thread.event for thread in threads}),
        sum(len(thread.replies) for thread in threads),
        sum(not thread.replies for thread in threads),
    )
    listing = manifest.listing(name)
    assert (corpus.fingerprint, corpus.entries) == (listing.fingerprint, listing.entries)


def test_the_committed_rewrites_cover_every_source_and_copy_none():
    corpora = [Corpus(name) for name in manifest.BENCHMARKS]
    posts = {split_placeholders(post)[0] for corpus in corpora for post in corpus.sources}
    for corpus in corpora:
        assert corpus.rewrites_fingerprint == manifest.listing(corpus.name).rewrites
        for post in corpus.sources:
            for view in set(corpus.rewrites.views(post)) - {post}:
                own, rewrite = (split_placeholders(text)[0] for text in (post, view))
                assert not is_copy(own, rewrite) and rewrite not in posts


def test_a_committed_run_comes_out_again():
    study, experiment = Study(), Experiment("twitter16", model="tfidf")
    spec = study.spec(experiment, 4)
    again = evaluate(spec, study.corpus("twitter16"), curves=False)[0].probabilities()
    np.testing.assert_allclose(again, study.store.read(spec).probabilities(), atol=5e-3)


def test_irdnet_learns_real_threads_on_a_small_real_encoder():
    threads = [thread.first(1) for thread in irdnet.read("twitter16")]
    small = {"hidden": 24, "filters": 24, "max_epochs": 5, "learning_rate": 0.005}
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    model = irdnet.train(threads, split="random", encoder=encoder, settings=small)
    assert model.card["accuracy"] > 0.6 and model.detector.encoder.startswith(f"{encoder}@")


def test_a_small_real_chat_model_rewrites():
    post = normalize("Police say a ferry sank near the harbour this morning https://t.co/x")
    first = Paraphraser("HuggingFaceTB/SmolLM2-135M-Instruct")([post]).views(post)[1]
    assert first != post and "ferry" in first and first.endswith(" HTTPURL")
