"""Names as the book spells them."""

_SHOWN = {
    "twitter15": "Twitter15",
    "twitter16": "Twitter16",
    "pheme": "PHEME",
    "demo": "demo (synthetic)",
    "irdnet": "IRDNet",
    "gru-rnn": "GRU-RNN",
    "defend": "dEFEND",
    "rvnn": "RvNN",
    "bigcn": "BiGCN",
    "textgcn": "TextGCN",
    "cican-like": "CICAN-like",
    "gacl": "GACL",
    "ragcl": "RAGCL",
    "tfidf": "TF-IDF",
    "blend": "Blend",
    "cross_entropy": "cross-entropy",
    "default": "full model",
    "no-bertweet": "BERT as encoder",
    "no-bilstm": "w/o BiLSTM",
    "no-capsules": "w/o capsules",
    "no-ihclm": "w/o IHCLM",
    "no-ecl": "w/o ECL",
    "no-icl": "w/o ICL",
    "no-memory": "w/o the memory",
    "no-generalist": "w/o the generalist",
    "no-meaning": "w/o sentence vectors",
    "no-replies": "w/o replies",
    "no-event-weights": "w/o equal events",
    "names": "with @-names",
}


def shown(name: str) -> str:
    if name.startswith("intent-head+"):
        return ", ".join(map(shown, name.split("+")))
    return _SHOWN.get(name, name.replace("contrastive_weight=", "λ = ").replace("intents=", "K = "))


def row_name(model: str, variant: str) -> str:
    return shown(model) if variant == "default" else f"{shown(model)}, {shown(variant)}"
