import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import LlamaConfig, LlamaForCausalLM

from irdnet import IrdnetError
from irdnet.features import normalize as normalizer
from irdnet.features import tiny
from irdnet.features.encoder import Encoder
from irdnet.features.generate import ATTENTION, Continuer
from irdnet.features.int8 import Int8Linear
from irdnet.features.normalize import normalize
from irdnet.features.paraphrase import Paraphraser
from irdnet.features.rewrites import Rewrites, is_copy, strays

VERSION_1 = {
    "@Ana @bo_2 LOOK https://t.co/AbC $URL$ URL": "@USER look HTTPURL",
    "A &amp; B&gt;c\n mail me@x.org": "a & b>c mail me@x.org",
    "wow😂😂 ❤\ufe0f “it’s”…": 'wow :face_with_tears_of_joy: :red_heart: "it\'s"...',
    "🛠 the url is pic.twitter.com/x": ":hammer_and_wrench: the url is HTTPURL",
}


@pytest.mark.parametrize(("raw", "expected"), VERSION_1.items())
def test_the_normaliser_is_its_version(raw, expected):
    assert (normalizer.VERSION, normalize(raw)) == (1, expected)


@given(st.lists(st.sampled_from(["@Ana", "URL", "http://x.y", "🔥", "Word", "#Tag", "“", "É"])))
def test_normalising_twice_changes_nothing(words):
    once = normalize(" ".join(words))
    assert normalize(once) == once


def test_each_post_is_encoded_once_and_as_if_alone(empty_cache, monkeypatch):
    texts = ["the ferry burns in the north", "the ferry burns in the north now", "", "wow " * 300]
    tokens, means = Encoder("demo").encode(texts, [*texts, "a reply"])
    for text in texts:
        inputs = tiny.tokenizer()(text, truncation=True, max_length=128, return_tensors="pt")
        alone = tiny.model().eval()(**inputs).last_hidden_state[0]
        np.testing.assert_allclose(tokens[text], alone, atol=5e-3)
        np.testing.assert_allclose(means[text], alone.mean(0), atol=5e-3)
    monkeypatch.delattr(tiny, "model")
    np.testing.assert_array_equal(Encoder("demo").encode(texts)[0][texts[0]], tokens[texts[0]])


def test_a_folder_is_an_encoder_and_new_weights_are_a_new_revision(tmp_path):
    def save(scale):
        model = tiny.model()
        model.encoder.layer[0].output.LayerNorm.weight *= scale
        model.save_pretrained(tmp_path)
        tiny.tokenizer().save_pretrained(tmp_path)
        return Encoder(str(tmp_path))

    first = save(1)
    before = first.encode(means=["wow"])[1]["wow"]
    np.testing.assert_allclose(save(2).encode(means=["wow"])[1]["wow"], 2 * before, atol=1e-3)
    with pytest.raises(IrdnetError, match="have changed"):
        Encoder(first.pinned).encode(["news"])


def test_an_encoder_that_cannot_be_loaded(tmp_path):
    with pytest.raises(IrdnetError, match="Cannot load the model"):
        Encoder(str(tmp_path)).encode(["wow"])


def test_pieces_spell_the_post():
    assert Encoder("demo").pieces("the ferry ok") == ["", "the", " ferry", " o", "k", ""]


def test_the_shared_prefix_gives_what_generate_gives():
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "vocab_size": 50}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.5}
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(**sizes, **heads, eos_token_id=None)).eval()
    prefix, prompts, rows, ends = [5, 6, 7], [[8, 9], [10, 11], [12, 9]], [0, 0, 1, 2], [1, 6, 3, 9]
    plain = model.generate(torch.tensor([prefix + p for p in prompts]), max_new_tokens=6)[:, 5:]
    model.set_attn_implementation(ATTENTION)

    def choose(entry, written, logits):
        return None if len(written) == ends[entry] else int(logits.argmax())

    found = Continuer(model, prefix)(prompts, rows, choose, max_tokens=6)
    assert found == [plain[0, :1].tolist(), plain[0].tolist(), plain[1, :3].tolist(), None]


def test_int8_survives_a_huge_activation():
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(256, 32), torch.randn(8, 256)
    x[:, 3], x[0] = 40, 100 * x[0]
    error = (Int8Linear(linear)(x) - linear(x)).norm(dim=1) / linear(x).norm(dim=1)
    assert error.max() < 0.04


POST = "the ferry sank near 3 islands today"
GOOD, OTHER = "today near 3 islands a ferry sank", "a ferry went down today near 3 islands"


def test_copies_and_strays():
    assert is_copy(POST, POST + "!") and is_copy(
        POST, "The ferry, sank near 3 islands today".lower()
    )
    assert strays(POST, "i cannot help with that") and strays(POST, GOOD.replace("3", "4"))
    assert not any(check(POST, text) for check in (is_copy, strays) for text in (GOOD, OTHER))


def test_rewriting_retries_falls_back_and_resumes(empty_cache, monkeypatch):
    hard = "a post that is only ever copied"
    script = {POST: [[GOOD.upper(), POST], [GOOD], [OTHER]], hard: [[hard, hard]] * 3}
    calls = []

    def sample(self, texts, counts, attempt):
        calls.append(attempt)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return {text: script[text][attempt] for text in texts}

    monkeypatch.setattr(Paraphraser, "sample", sample)
    monkeypatch.setattr(Paraphraser, "_prompt", lambda self, text: [0])
    posts = [f"{POST} HTTPURL", hard]
    with pytest.raises(KeyboardInterrupt):
        Paraphraser()(posts)
    rewrites = Paraphraser()(posts)
    assert calls == [0, 1, 1, 2]
    assert rewrites.views(posts[0])[1:] == (f"{GOOD} HTTPURL", f"{OTHER} HTTPURL")
    assert rewrites.views(hard) == (hard,) * 3
    rewrites.write(path := empty_cache / "rewrites.json")
    assert hard not in path.read_text() and Rewrites.read(path).pairs == rewrites.pairs


def test_a_users_file_of_rewrites(tmp_path):
    (path := tmp_path / "mine.json").write_text(json.dumps({"Hi @Ana": ["Hello @Ana", None]}))
    assert Rewrites.read(path).views("hi @USER") == ("hi @USER", "hello @USER", "hi @USER")
    path.write_text(json.dumps({"Hi": "ab"}))
    with pytest.raises(IrdnetError, match="two rewrites"):
        Rewrites.read(path)
