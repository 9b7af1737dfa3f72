import os
import subprocess
import sys

import pytest
import torch

SHAPES = """
import torch
from irdnet.device import Hardware

Hardware.detect()
for length in (100, *range(101, 301), 100):
    torch.conv2d(torch.ones(2, 16, 8, length), torch.ones(16, 16, 3, 3))
"""


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(("limit", "kept"), [(None, False), ("1024", True)])
def test_old_kernels_are_dropped_unless_the_user_sets_a_limit(limit, kept):
    env = {k: v for k, v in os.environ.items() if not k.endswith("CACHE_CAPACITY")}
    env["ONEDNN_VERBOSE"] = "profile_create"
    if limit:
        env["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = env["LRU_CACHE_CAPACITY"] = limit
    log = subprocess.check_output([sys.executable, "-c", SHAPES], env=env, text=True)
    compiled = [x for x in log.splitlines() if "cache_miss,cpu,convolution" in x and "iw100" in x]
    assert len(compiled) == (1 if kept else 2)
