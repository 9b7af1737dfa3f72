"""Encoding and rewriting, on samples of the real posts."""

from collections import Counter
from collections.abc import Iterator

import torch

from benchmarks import plain
from benchmarks.timing import Row, empty_cache, timed
from irdnet.detectors.registry import create
from irdnet.device import Hardware
from irdnet.features import pretrained
from irdnet.features.batches import length_batches
from irdnet.features.encoder import Encoder
from irdnet.features.normalize import prepare
from irdnet.features.paraphrase import CHAT_MODEL, SAMPLING, Paraphraser, prompt_parts
from irdnet.features.rewrites import split_placeholders
from irdnet.study.study import Study


def encode() -> Iterator[Row]:
    study = Study("reference")
    threads = [prepare(t) for name in study.datasets for t in study.corpus(name).threads]
    posts = [post.text for thread in threads for post in thread.posts]
    starts = range(0, len(posts) - 32, len(posts) // 10)[:10]
    sample = [text for start in starts for text in posts[start : start + 32]]
    with empty_cache():
        encoder = Encoder(study.encoder)
        encoder.encode(["loads the model"])
        ours = timed(encoder.encode, (), sample) * len(set(posts)) / len(set(sample))
    model = pretrained.load_model(study.encoder, dtype=torch.float32).to(Hardware.detect().device)
    padded = timed(plain.encode, pretrained.load_tokenizer(study.encoder), model, sample)
    note = f"all {len(posts):,} posts of both sets, scaled from {len(sample)}"
    yield Row("encode", ours, "plain", padded * len(posts) / len(sample), note)


def predict() -> Iterator[Row]:
    """IRDNet on posts that it has not seen, against the encoder alone on well-sorted batches."""
    study = Study("reference")
    threads, name = study.corpus("twitter16").threads, study.encoder
    new = threads[1::16]
    tokenizer, hardware = pretrained.load_tokenizer(name), Hardware.detect()
    texts = {post.text for thread in new for post in prepare(thread).posts}
    ids = {text: tokenizer(text, truncation=True, max_length=128)["input_ids"] for text in texts}
    with empty_cache():
        detector = create("irdnet", {"use_rewrites": False, "max_epochs": 1}, encoder=name)
        few = [thread.first(0) for thread in threads[::16]]
        ours = timed(detector.fit(few, few).predict, new)
    model = pretrained.load_model(name, dtype=hardware.dtype).to(hardware.device)
    plain.encode(tokenizer, model, ["reads the weights"])
    batches = length_batches(ids, 1024, slack=0.15)
    bare = sum(timed(plain.encode, tokenizer, model, batch, len(batch)) for batch in batches)
    yield Row("irdnet-predict", ours, "bare encoder", bare, f"{len(texts):,} new posts")


def paraphrase() -> Iterator[Row]:
    """Posts of the commonest length, so that the plain batch has no padding either."""
    study, writer = Study("reference"), Paraphraser()
    posts = sorted(
        {split_placeholders(s)[0] for d in study.datasets for s in study.corpus(d).sources}
    )
    length = Counter(len(writer._prompt(post)) for post in posts).most_common(1)[0][0]
    sample = [post for post in posts if len(writer._prompt(post)) == length][:12]
    ours = timed(writer.sample, sample, [2] * len(sample), 0)

    tokenizer = pretrained.load_tokenizer(CHAT_MODEL)
    model = pretrained.load_model(CHAT_MODEL, "AutoModelForCausalLM", dtype=torch.float32)
    prefix = tokenizer.encode(prompt_parts(tokenizer)[0], add_special_tokens=False)
    inputs = torch.tensor([prefix + writer._prompt(post) for post in sample])
    device = Hardware.detect().device
    model, inputs = model.to(device), inputs.to(device)
    options = {name: SAMPLING[name] for name in ("temperature", "top_k")}
    options |= {"do_sample": True, "num_return_sequences": 2, "max_new_tokens": length + 6}
    batched = timed(
        lambda: model.generate(inputs, attention_mask=torch.ones_like(inputs), **options)
    )
    scale, note = (
        len(posts) / len(sample),
        f"first drafts of {len(posts):,} posts, scaled from {len(sample)}",
    )
    yield Row("paraphrase", ours * scale, "plain", batched * scale, note)
