"""The demo profile's encoder: a one-layer BERT with fixed random weights, built offline."""

import string

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from irdnet.data.demo import WORDS

_CHARACTERS = string.ascii_lowercase + string.digits + string.punctuation
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_TOKENS = [*_SPECIAL, *WORDS, "user", *_CHARACTERS, *(f"##{c}" for c in _CHARACTERS)]


def tokenizer() -> BertTokenizer:
    return BertTokenizer(vocab={token: i for i, token in enumerate(_TOKENS)})


def model() -> BertModel:
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig.from_dict({"vocab_size": len(_TOKENS), "num_hidden_layers": 1, **sizes})
    with torch.random.fork_rng(devices=[]):
        bert = BertModel(config, add_pooling_layer=False).requires_grad_(False)
    stable = np.random.RandomState(0)  # the same numbers under every NumPy and torch
    for name, weight in sorted(bert.named_parameters()):
        if weight.dim() > 1:
            spread = 1.0 if "word_embeddings" in name else 0.05
            weight.copy_(torch.from_numpy(stable.normal(0, spread, tuple(weight.shape))))
    return bert
