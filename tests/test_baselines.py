"""What makes each baseline that model."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch.testing import assert_close
from torch_geometric.nn import GCNConv

from irdnet import Post, Thread
from irdnet.detectors import gacl, ragcl, terms, textgcn
from irdnet.detectors.forest import Forest
from irdnet.features.normalize import prepare

CPU = torch.device("cpu")
TEXTS = ["some say the ferry burns", "source unclear", "hoax fake", "the ferry wow", "thanks"]


def tree(parents=(0, 0, 0, 1, 3), texts=TEXTS):
    return Thread("t", tuple(map(Post, texts, parents, strict=False)))


@pytest.fixture
def quick(make, threads):
    return lambda name, **changes: make(name, max_epochs=2, **changes).fit(
        threads[:80], threads[80:120]
    )


def dense_bags(detector, thread):
    words = detector.state["words"]
    return torch.tensor([[float(p.text.split().count(w)) for w in words] for p in thread.posts])


@pytest.mark.parametrize("name", ["rvnn", "bigcn", "gacl", "ragcl", "cican-like"])
def test_tree_models_notice_a_moved_reply(name, quick):
    before, after = quick(name).predict([tree(), tree((0, 0, 0, 1, 2))])
    assert np.abs(before - after).max() > 1e-5


def test_gru_rnn_reads_posts_in_order_and_ignores_the_tree(quick):
    swapped = tree(texts=[TEXTS[0], *TEXTS[:0:-1]])
    usual, moved, reordered = quick("gru-rnn").predict([tree(), tree((0,) * 5), swapped])
    np.testing.assert_allclose(usual, moved, atol=1e-6)
    assert np.abs(usual - reordered).max() > 1e-5


@pytest.mark.parametrize("top_down", [True, False])
def test_rvnn_by_levels_is_a_plain_recursion(top_down, quick):
    detector, thread = quick("rvnn", top_down=top_down), tree((0, 4, 0, 1, 0))
    net, zero = detector.network, torch.zeros(100)
    x = dense_bags(detector, thread) @ net.embed.weight

    def children(node):
        return [i for i, post in enumerate(thread.posts) if i and post.parent == node]

    def leaves(node, above):
        state = net.cell(x[node], above)
        return [leaf for child in children(node) for leaf in leaves(child, state)] or [state]

    def up(node):
        return net.cell(x[node], sum(map(up, children(node)), zero))

    expected = net.classifier(torch.stack(leaves(0, zero)).amax(0) if top_down else up(0))
    found = detector.predict([tree((0, 0, 1), TEXTS[:3]), thread])[1]
    np.testing.assert_allclose(found, expected.softmax(0).detach(), atol=1e-5)


def test_bigcn_is_the_dense_network_with_the_root_appended(quick):
    detector = quick("bigcn")
    (encoder, classifier), x = detector.network, dense_bags(detector, tree())
    down = torch.tensor([[0, 0, 1, 3], [1, 2, 3, 4]])

    def convolve(x, edges, weight, bias):
        layer = GCNConv(x.shape[1], 64)
        layer.load_state_dict({"lin.weight": weight, "bias": bias})
        return layer(x, edges)

    pooled = []
    for branch, edges in ((encoder.down, down), (encoder.up, down.flip(0))):
        first = convolve(x, edges, branch.first.weight.T, branch.biases[0])
        joined = torch.cat([first, x[0].expand(5, -1)], 1).relu()
        weight = torch.cat([branch.second.weight, branch.second_root.weight.T], 1)
        second = convolve(joined, edges, weight, branch.biases[1]).relu()
        pooled.append(torch.cat([second, first[0].expand(5, -1)], 1).mean(0))
    expected = classifier(torch.cat(pooled)).softmax(0).detach()
    np.testing.assert_allclose(detector.predict([tree((0,)), tree()])[1], expected, atol=1e-5)


def test_defend_co_attention_is_the_papers_and_ignores_padding(quick):
    net = quick("defend").network
    s, c = torch.randn(200, 2), torch.randn(200, 3)
    f = torch.tanh(c.T @ net.w_l.weight @ s)
    ws, wc = net.w_s.weight @ s, net.w_c.weight @ c
    a_s = (net.score_s.weight @ torch.tanh(ws + wc @ f)).softmax(1)[0]
    a_c = (net.score_c.weight @ torch.tanh(wc + ws @ f.T)).softmax(1)[0]
    padded = [torch.cat([x.T, torch.zeros(2, 200)])[None] for x in (s, c)]
    s_mask, c_mask = (x.any(2) for x in padded)
    found = net.co_attention(padded[0], s_mask, padded[1], c_mask)[0]
    assert_close(found, torch.cat([s @ a_s, c @ a_c]), atol=1e-4, rtol=1e-4)


def test_textgcn_pmi_by_hand():
    pmi = textgcn.positive_pmi([np.array(d) for d in ([0, 1], [0, 1, 1], [2], [0, 2])], 3).toarray()
    assert pmi[0, 1] == pmi[1, 0] == pytest.approx(math.log(2 * 4 / (3 * 2)))
    assert np.count_nonzero(pmi) == 2  # words 0 and 2 meet less often than by chance


def test_textgcn_attaches_a_thread_as_the_graph_would(make, threads):
    detector, train = make("textgcn"), [prepare(thread) for thread in threads[:80]]
    detector.labels = sorted({thread.label for thread in train})
    detector.stepper(train, [])
    net, graph, words = (
        detector.network.eval(),
        detector.graph.to_dense(),
        len(detector.state["words"]),
    )
    assert_close(graph, graph.T)
    net.first.data[words:] = 0  # a new thread has no row of its own
    expected = (graph @ (graph @ net.first).relu() @ net.second.weight.T)[words:]
    np.testing.assert_allclose(detector.predict(train), expected.softmax(1).detach(), atol=1e-6)


def test_held_out_text_shapes_only_textgcn(make, threads):
    for name, shaped in (("textgcn", True), ("tfidf", False), ("bigcn", False)):
        a, b = (
            make(name, max_epochs=2).fit(threads[:80], threads[80:120], held).predict(threads[120:])
            for held in ([], threads[120:])
        )
        assert (np.abs(a - b).max() > 1e-6) == shaped


def test_cican_like_links_each_entity_to_the_posts_that_name_it(quick):
    detector = quick("cican-like")
    *_, mentions, is_post = detector._collate(detector._examples([tree(), tree()]))
    assert is_post.tolist() == ([True] * 5 + [False]) * 2
    assert mentions.T.tolist() == [[0, 5], [3, 5], [6, 11], [9, 11]]


@pytest.mark.parametrize("kind", range(3))
def test_gacl_augmentations_stay_inside_each_tree(kind):
    torch.manual_seed(0)
    forest = Forest.of([np.arange(-1, 20).clip(0)] * 50, CPU)
    edges, kept = gacl.augment(forest, np.eye(3)[kind].tolist(), 0.3)
    assert_close(forest.thread[edges[0]], forest.thread[edges[1]])
    assert edges.shape[1] / 1000 == pytest.approx([0.7, 1.3, 1][kind], abs=0.05)
    assert kept.float().mean() == pytest.approx([0.7, 1, 1][kind], abs=0.05)
    assert (edges[1] - edges[0] != 1).any() == (kind > 0)


def test_gacl_adversarial_pass_adds_gradients_and_restores_the_weights(quick, threads):
    gradients = []
    for epsilon in (0.0, 0.3):
        detector = quick("gacl", learning_rate=1e-12, epsilon=epsilon)
        before = [weight.clone() for weight in detector.network.parameters()]
        torch.manual_seed(0)
        detector._backward(detector._examples(threads[:8]), torch.tensor([0] * 4 + [1] * 4))
        assert_close(list(detector.network.parameters()), before, atol=0, rtol=0)
        gradients.append(detector.network.first.lin.weight.grad)
    assert (gradients[0] - gradients[1]).norm() > 0.01 * gradients[0].norm()


def test_gacl_contrast_by_hand():
    features, labels = torch.tensor([[1.0, 0], [2, 0], [0, 1], [0, 3]]), torch.tensor([0, 0, 1, 1])
    assert gacl.supervised_contrast(features, labels) == pytest.approx(4 * (math.log(2) - 1 / 0.3))


def test_ragcl_spares_central_posts_and_treats_a_flat_tree_evenly():
    forest = Forest.of([np.array([0, 0, 0]), np.array([0, 0, 1, 1, 0])], CPU)
    chance = ragcl.drop_probability(ragcl.centrality(forest), forest.thread)
    assert chance.tolist() == pytest.approx([0.2, 0.2, 0.2, 0.25, 0, 0.25, 0.25, 0.25])


def test_tfidf_is_scikit_learns(make, threads):
    train, blocks = [prepare(thread) for thread in threads[:60]], []
    new = [tree(texts=["ferries burning", "hoaxes fake"]), *train[:5]]
    for side in (slice(1), slice(1, None)):
        for options in (
            {"analyzer": terms.word_grams},
            {"analyzer": "char_wb", "ngram_range": (2, 5)},
        ):
            seen, asked = (
                [" ".join(p.text for p in t.posts[side]) for t in ts] for ts in (train, new)
            )
            blocks.append(TfidfVectorizer(sublinear_tf=True, **options).fit(seen).transform(asked))
    ours = make("tfidf").fit(train, train)._features(new)
    expected = sum((block @ block.T).toarray() for block in blocks)
    np.testing.assert_allclose((ours @ ours.T).toarray(), expected, atol=1e-6)


def test_probe_averages_the_replies(quick):
    swapped = tree(texts=[TEXTS[0], *TEXTS[:0:-1]])
    usual, reordered, alone = quick("probe").predict([tree(), swapped, tree((0,))])
    np.testing.assert_allclose(usual, reordered, atol=1e-5)
    assert np.abs(usual - alone).max() > 1e-3


def test_timestamp_and_majority_by_hand(make):
    train = [Thread(k, (Post("", time=t),), k) for k, t in zip("abb", (10, 20, 40), strict=True)]
    asked = [replace(train[0], posts=(Post("", time=t),)) for t in (0, 14, 16, 99)]
    assert make("timestamp").fit(train, train).predict(asked).argmax(1).tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(make("majority").fit(train, train).predict(asked)[0], [1 / 3, 2 / 3])
