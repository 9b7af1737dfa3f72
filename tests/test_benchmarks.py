"""The plain baseline must be the same model, or the benchmark compares nothing."""

import torch
from torch.testing import assert_close

from benchmarks.plain import PlainIRDNet
from irdnet.features.normalize import prepare


def test_the_fast_path_has_the_plain_ones_loss_and_gradients(make, threads):
    fast = make("irdnet", dropout=0)
    plain = PlainIRDNet(fast.name, fast.settings, fast.seed, fast.encoder, fast.rewrites)
    found = []
    for detector in (fast, plain):
        detector.labels = sorted({thread.label for thread in threads})
        step = detector.stepper([prepare(thread) for thread in threads[:24]], [])
        torch.manual_seed(0)
        terms = step(list(range(24)))
        found.append([terms, [weight.grad for weight in detector.network.parameters()]])
    assert_close(*found, atol=1e-5, rtol=1e-3)
