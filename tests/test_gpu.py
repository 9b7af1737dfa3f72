"""A GPU against the CPU. cuDNN rounds the factors of its products to ten bits."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from test_model import CPU, LABELS, batch, build, gradient, sequences
from torch import nn
from torch.testing import assert_close

from irdnet.model.losses import joint_loss
from irdnet.model.recurrent import Bidirectional

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
GPU = torch.device("cuda")


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize(("hidden", "count"), [(5, 1), (40, 33), (256, 70)])
def test_the_recurrence_and_its_gradients_are_the_cpus(kind, hidden, count):
    torch.manual_seed(0)
    lengths = np.random.default_rng(0).integers(1, 40, count).tolist()
    layer, rows, found = Bidirectional(kind, 9, hidden), sequences(lengths), []
    direction = torch.randn(sum(lengths), 2 * hidden)
    for device in (CPU, GPU):
        moved, (e, layout) = deepcopy(layer).to(device), batch(rows, device)
        states = layout.unpack(moved(e.requires_grad_(), layout))
        states.backward(direction.to(device))
        found.append([states, layout.unpack(e.grad), gradient(moved)])
    for exact, fast in zip(*found, strict=True):
        assert (fast.cpu() - exact).norm() < 3e-3 * exact.norm()


@pytest.mark.parametrize(
    "changes", [{}, {"use_bilstm": False}, {"use_capsules": False}, {"intent_head": True}]
)
def test_the_joint_loss_and_its_gradient_are_the_cpus(changes):
    found = []
    for device in (CPU, GPU):
        net = build(event_negatives=99, intent_negatives=99, **changes).to(device)
        terms = joint_loss(net, *batch(sequences(), device), LABELS.to(device))
        terms["total"].backward()
        found.append([terms, gradient(net)])
    assert_close(*found, check_device=False, atol=1e-3, rtol=1e-2)


@pytest.mark.parametrize("name", ["irdnet", "gru-rnn", "bigcn"])
def test_a_model_trained_on_a_gpu_predicts_the_same_on_a_cpu(name, make, threads):
    detector = make(name, max_epochs=3).fit(threads[:96], threads[96:120])
    on_cpu = make(name)
    vars(on_cpu).update(labels=detector.labels, state=detector.state, arrays=detector.arrays)
    on_cpu.device = CPU
    np.testing.assert_allclose(
        on_cpu.predict(threads[120:]), detector.predict(threads[120:]), atol=1e-3
    )
