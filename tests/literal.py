"""The paper's equations for one sequence at a time, as slowly and literally as they are printed."""

import math

import torch
from torch.nn import functional


def squash(u):
    norm = u.norm()
    return norm**2 / (1 + norm**2) * u / norm


def capsules(layer, states):
    predictions = []
    for g, k in enumerate(layer.kernels):
        linear = layer.convolutions[g]
        kernel = linear.weight.view(-1, k, states.shape[1]).transpose(1, 2)
        if len(states) >= k:
            for u in functional.conv1d(states.T, kernel, linear.bias).T:
                predictions.append(torch.stack([squash(u) @ w for w in layer.projection[g]]))
    u_hat = torch.stack(predictions)  # i x j x d
    b = torch.zeros(u_hat.shape[:2])
    for _ in range(layer.rounds):
        c = b.softmax(1)
        v = torch.stack([squash((c[:, j, None] * u_hat[:, j]).sum(0)) for j in range(b.shape[1])])
        b = b + (u_hat * v).sum(2)
    return v


def intents(encoder, states):
    e = encoder.narrow(states)
    root_d = math.sqrt(e.shape[1])
    key = e + torch.relu(e @ encoder.w_key.weight.T)
    query = e @ encoder.w_query.weight.T
    p_a = torch.softmax(key @ query.T / root_d, dim=1)
    relevance = [torch.exp(e @ encoder.w_e.weight.T @ c / root_d) for c in encoder.intents]
    return torch.stack(
        [
            torch.relu(torch.diag(r / sum(relevance)) @ p_a @ e + encoder.bias).mean(0)
            for r in relevance
        ]
    )


def network(net, e):
    """Logits, capsules and intents."""
    extractor = net.extractor
    states = extractor.sequential.rnn((e - extractor.mean) / extractor.spread)[0]
    v = capsules(extractor.capsules, states).flatten()
    return net.classifier(v), v, intents(net.intent_encoder, states)


def _term(positives, negatives, config):
    def weight(pairs):
        return sum(
            torch.exp(torch.cosine_similarity(a, b, 0) / config.temperature) for a, b in pairs
        )

    below = negatives + positives * config.positives_in_denominator
    return -torch.log(weight(positives) / weight(below))


def event_loss(e, perturbed, negatives, config):
    terms = [
        _term([(e[i], perturbed[i])], [(e[i], perturbed[j]) for j in negatives[i]], config)
        for i in range(len(e))
    ]
    return sum(terms) / len(e)


def intent_loss(clean, perturbed, negatives, config):
    """Both are indexed by view, thread and intent."""
    total = 0
    for i in range(clean.shape[1]):
        for k in range(clean.shape[2]):
            e, p = clean[:, i, k], perturbed[:, i, k]
            positives = [(e[0], e[1]), (e[0], e[2]), (p[0], p[1]), (p[0], p[2])]
            total += _term(positives, [(e[0], clean[0, j, k]) for j in negatives[i]], config)
    return total / clean.shape[1]
