from dataclasses import replace

import literal
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence
from torch.testing import assert_close

from irdnet.model import losses
from irdnet.model.capsules import convolve, squash
from irdnet.model.config import Config
from irdnet.model.dropout import drop_out
from irdnet.model.layout import Layout, pack
from irdnet.model.network import Network
from irdnet.model.recurrent import Bidirectional

CPU = torch.device("cpu")
SMALL = Config(hidden=5, filters=7, capsules=3, capsule_width=4, intent_width=6, dropout=0)
WIDTH = 9
LENGTHS = [7, 3, 12, 11, 5, 2, 12, 6, 4]  # three views of three threads
LABELS = torch.tensor([0, 2, 1])


def build(**changes):
    torch.manual_seed(0)
    net = Network(WIDTH, 3, replace(SMALL, **changes))
    net.extractor.standardize(*np.float32([np.linspace(-1, 1, WIDTH), np.linspace(0.5, 2, WIDTH)]))
    return net


def sequences(lengths=LENGTHS, width=WIDTH):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((length, width), np.float32) for length in lengths]


def batch(rows, device=CPU):
    return pack([[matrix] for matrix in rows], device)


def gradient(net):
    weights = (w for w in net.parameters() if w.grad is not None)
    return torch.cat([weight.grad.flatten() for weight in weights])


def test_squash_by_hand():
    assert_close(squash(torch.tensor([3.0, 4.0])), torch.tensor([0.6, 0.8]) * 25 / 26)
    zero = torch.zeros(3, requires_grad=True)
    squash(zero).sum().backward()
    assert zero.grad.tolist() == [0, 0, 0]


@pytest.mark.parametrize("mixed", [False, True])
@given(k=st.integers(1, 4), extra=st.integers(0, 6))
def test_a_convolution_and_its_gradients_are_those_of_rows_side_by_side(mixed, k, extra):
    torch.manual_seed(extra)
    linear = nn.Linear(k * 3, 2)
    line = torch.randn(k + extra, 3, requires_grad=True)
    wanted = linear(torch.stack([line[i : i + k].flatten() for i in range(extra + 1)]))
    with torch.autocast("cpu", torch.bfloat16, mixed):
        found = convolve(line, linear, k).float()
    inputs, outer = (line, *linear.parameters()), torch.randn_like(wanted)
    ours, theirs = ((u, *torch.autograd.grad(u, inputs, outer)) for u in (found, wanted))
    assert_close(ours, theirs, **({"atol": 0.05, "rtol": 0.02} if mixed else {}))


@given(st.lists(st.integers(2, 20), min_size=1, max_size=7))
def test_a_batch_gives_the_literal_equations_of_each_sequence_alone(lengths):
    net, rows = build(), sequences(lengths)
    output = net(*batch(rows), with_intents=True)
    for i, e in enumerate(rows):
        for fast, slow in zip(output, literal.network(net, torch.from_numpy(e)), strict=True):
            assert_close(fast[i], slow, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_the_stepwise_recurrence_is_torchs(kind):
    layer, (e, layout) = Bidirectional(kind, WIDTH, 4), batch(sequences())
    inputs = [e.requires_grad_(), *layer.parameters()]
    ours, torchs = layer(e, layout), layer.rnn(PackedSequence(e, layout.batch_sizes))[0].data
    assert_close(ours, torchs)
    direction = torch.randn_like(ours)
    assert_close(*(torch.autograd.grad(states, inputs, direction) for states in (ours, torchs)))


@pytest.mark.parametrize(
    "changes", [{}, {"use_bilstm": False}, {"use_capsules": False}, {"intent_head": True}]
)
def test_padding_and_neighbours_change_no_prediction(changes):
    net, rows = build(**changes), sequences([1, 30, 2, 9])
    e, layout = batch(rows)
    alone = torch.cat([net(*batch([matrix])).logits for matrix in rows])
    assert_close(net(e, layout).logits, alone)
    assert_close(net(e, Layout.of([1, 30, 2, 9], CPU, slack=1)).logits, alone)


@pytest.mark.parametrize("standard", [True, False])
def test_the_joint_loss_and_its_gradient_are_the_literal_ones(standard, monkeypatch):
    net, rows = build(positives_in_denominator=standard, epsilon=0.05), sequences()
    drawn = []
    draw = losses.draw_negatives
    monkeypatch.setattr(losses, "draw_negatives", lambda *a: drawn.append(draw(*a)) or drawn[-1])
    terms = losses.joint_loss(net, *batch(rows), LABELS)
    terms["total"].backward()
    fast = gradient(net)
    net.zero_grad()

    clean, perturbed, supervised = [], [], 0
    for matrix, label in zip(rows, LABELS.repeat(3), strict=True):
        e = torch.from_numpy(matrix).requires_grad_()
        clean.append(literal.network(net, e))
        loss = -clean[-1][0].log_softmax(0)[label]
        step = 0.05 * torch.autograd.grad(loss, e, retain_graph=True)[0].sign()
        perturbed.append(literal.network(net, e.detach() + step))
        supervised += loss / len(rows)
    v, v_ = ([out[1] for out in outs] for outs in (clean, perturbed))
    i, i_ = (
        torch.stack([out[2] for out in outs]).unflatten(0, (3, 3)) for outs in (clean, perturbed)
    )
    event = literal.event_loss(v, v_, drawn[0], net.config)
    intent = literal.intent_loss(i, i_, drawn[1], net.config)
    total = supervised + 0.05 * (event + intent)
    total.backward()

    expected = {"total": total, "cross_entropy": supervised, "event": event, "intent": intent}
    assert_close(terms, expected, atol=1e-4, rtol=1e-4)
    assert_close(fast, gradient(net), atol=1e-4, rtol=1e-3)


@given(st.integers(2, 9), st.sampled_from([1, 3]), st.integers(1, 12))
def test_negatives_are_distinct_and_from_other_threads(threads, views, count):
    for row, others in enumerate(losses.draw_negatives(threads, views, count, CPU).tolist()):
        assert len(set(others)) == len(others) == min(count, (threads - 1) * views)
        assert all(other % threads != row % threads for other in others)


@pytest.mark.parametrize("term", ["event", "intent"])
def test_each_contrastive_loss_reaches_weights_that_the_classifier_uses(term):
    net = build()
    losses.joint_loss(net, *batch(sequences()), LABELS)[term].backward()
    assert net.extractor.sequential.rnn.weight_ih_l0.grad.abs().sum() > 1e-4


def test_fgsm_raises_the_loss_and_leaves_no_gradient():
    net, (e, layout), labels = build(), batch(sequences()), LABELS.repeat(3)
    loss = functional.cross_entropy(net(e.requires_grad_(), layout).logits, labels)
    step = losses.fgsm(loss, e, 0.01)
    assert_close(step.abs(), torch.full_like(step, 0.01))
    assert functional.cross_entropy(net(e + step, layout).logits, labels) > loss
    assert e.grad is None and all(weight.grad is None for weight in net.parameters())


@pytest.mark.parametrize(
    ("changes", "terms"),
    [
        ({"event_loss": False}, {"intent"}),
        ({"intent_loss": False}, {"event"}),
        ({"contrastive_weight": 0.0}, set()),
    ],
)
def test_an_ablation_drops_only_its_term(changes, terms):
    found = losses.joint_loss(build(**changes), *batch(sequences()), LABELS)
    assert found.keys() == {"total", "cross_entropy"} | terms


def test_a_last_batch_of_one_thread_trains_on_cross_entropy():
    terms = losses.joint_loss(build(), *batch(sequences([3, 4, 3])), LABELS[:1])
    assert terms["total"] == terms["cross_entropy"] > 0


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.9])
def test_dropout_has_its_rate_in_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    x = drop_out(torch.ones(40_001, 4), rate, training=True)
    assert_close((x == 0).float().mean(0), torch.full((4,), rate), atol=0.01, rtol=0)
    assert x.mean() == pytest.approx(1, abs=0.03)


def step_gradient(device, bfloat16):
    torch.manual_seed(0)
    config = Config(hidden=32, filters=32, dropout=0, event_negatives=99, intent_negatives=99)
    net = Network(64, 3, config).to(device)
    with torch.autocast(device.type, torch.bfloat16, bfloat16):
        terms = losses.joint_loss(net, *batch(sequences(width=64), device), LABELS.to(device))
    terms["total"].backward()
    return gradient(net).cpu()


CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_bfloat16_gradient_of_the_whole_loss_matches_float32(device):
    exact, fast = step_gradient(CPU, False), step_gradient(torch.device(device), True)
    assert 0 < (fast - exact).norm() < 0.1 * exact.norm()
