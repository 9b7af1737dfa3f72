import os

import pytest
import torch
from hypothesis import settings

from irdnet.data.demo import demo_threads
from irdnet.detectors.registry import MODELS, create
from irdnet.study.corpus import Corpus
from irdnet.study.study import DEMO_SETTINGS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
os.environ["IRDNET_PRECISION"] = "float32"
for name in ("PROFILE", "STORE", "DATA", "EXECUTOR", "HOME", "NO_TRAINING"):
    os.environ.pop(f"IRDNET_{name}", None)


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["IRDNET_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IRDNET_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def threads():
    return demo_threads()


@pytest.fixture(scope="session")
def make():
    """An unfitted detector with the demo profile's sizes."""
    rewrites = Corpus("demo").rewrites

    def make(name, seed=0, rewrites=rewrites, **changes):
        small = {k: v for k, v in (DEMO_SETTINGS | changes).items() if k in MODELS[name].settings}
        return create(name, small, seed=seed, encoder="demo", rewrites=rewrites)

    return make
