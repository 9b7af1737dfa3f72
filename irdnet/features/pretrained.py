"""Naming a Hugging Face model exactly, as ``name@revision``, and loading it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from irdnet.errors import IrdnetError
from irdnet.files import digest

PAPER_ENCODER = "vinai/bertweet-large"
STAND_IN_ENCODER = "FacebookAI/roberta-large@722cf37b1afa9454edce342e7895e588b6ff1d59"
PLAIN_ENCODER = "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594"
SENTENCE_ENCODERS = (
    "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
)
DEMO_ENCODER = "demo@1"


def pin(model: str) -> str:
    """Add the revision: the commit of a model on the Hub, or a hash of a folder's files."""
    if model in ("demo", DEMO_ENCODER):
        return DEMO_ENCODER
    if Path(model).is_dir():
        return f"{Path(model).resolve()}@{_folder_hash(Path(model))}"
    if re.search(r"@[0-9a-f]{16,}$", model):
        return model
    from huggingface_hub import hf_hub_download

    name, _, branch = model.partition("@")
    with _loading(model):
        config = hf_hub_download(name, "config.json", revision=branch or None)
    return f"{name}@{Path(config).parent.name}"


def load_tokenizer(pinned: str) -> Any:
    tokenizer = _load(pinned, "AutoTokenizer")
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes of no files
        raise IrdnetError(f"Cannot load the model {pinned}: it has no tokenizer files.")
    return tokenizer


def load_model(pinned: str, kind: str = "AutoModel", **options: Any) -> Any:
    """The model, frozen. ``kind`` names one of transformers' auto classes."""
    return _load(pinned, kind, **options).eval().requires_grad_(False)


def _load(pinned: str, kind: str, **options: Any) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if pinned == DEMO_ENCODER:
        from irdnet.features import tiny

        return tiny.tokenizer() if kind == "AutoTokenizer" else tiny.model()
    name, _, revision = pinned.rpartition("@")
    if Path(name).is_dir() and _folder_hash(Path(name)) != revision:
        raise IrdnetError(f"The files in {name} have changed since revision {revision} was used.")
    with _loading(name):
        return getattr(transformers, kind).from_pretrained(
            name, revision=revision, trust_remote_code=False, **options
        )


def _folder_hash(folder: Path) -> str:
    hashes = {}
    for path in folder.iterdir():
        if path.is_file() and not path.name.startswith("."):
            with path.open("rb") as file:
                hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the Hub, safetensors and tokenizers share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise IrdnetError(
            f"Cannot load the model {name} ({cause}). Check the name and the connection, "
            "or give a folder that holds the model and its tokenizer."
        ) from error
