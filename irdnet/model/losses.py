"""Eq. 6, 7, 13 and 14: the perturbation, the two contrastive losses and their sum."""

import torch
from torch import Tensor
from torch.nn import functional

from irdnet.model.config import Config
from irdnet.model.layout import Layout
from irdnet.model.network import Network


def fgsm(loss: Tensor, e: Tensor, epsilon: float) -> Tensor:
    """Eq. 6: the step of size epsilon per coordinate that raises the loss most."""
    (gradient,) = torch.autograd.grad(loss, e, retain_graph=True)  # touches no weight's .grad
    return gradient.sign().mul_(epsilon)


def draw_negatives(threads: int, views: int, count: int, device: torch.device) -> Tensor:
    """For each row of a batch laid out view by view, distinct rows that are other threads'."""
    thread = torch.arange(threads, device=device).repeat(views)
    draw = torch.rand(len(thread), len(thread), device=device) - 2 * (thread[:, None] == thread)
    return draw.topk(min(count, (threads - 1) * views), dim=1).indices


def info_nce(positive: Tensor, negative: Tensor, config: Config) -> Tensor:
    """Minus the log of the positive pairs' share; similarities lie along the last dimension."""
    against = torch.cat([positive, negative], -1) if config.positives_in_denominator else negative
    tau = config.temperature
    return (against / tau).logsumexp(-1) - (positive / tau).logsumexp(-1)


def event_loss(clean: Tensor, perturbed: Tensor, negatives: Tensor, config: Config) -> Tensor:
    """Eq. 7: each view should be nearer its own perturbed copy than other threads' copies."""
    similarity = functional.normalize(clean, dim=-1) @ functional.normalize(perturbed, dim=-1).T
    return info_nce(similarity.diagonal()[:, None], similarity.gather(1, negatives), config).mean()


def intent_loss(clean: Tensor, perturbed: Tensor, negatives: Tensor, config: Config) -> Tensor:
    """Eq. 13. Both inputs are 3 x B x K x d: a post's intents, then its two rewrites'."""
    both = functional.normalize(torch.stack([clean, perturbed]), dim=-1)
    positive = (both[:, :1] * both[:, 1:]).sum(-1).flatten(0, 1)  # 4 x B x K
    original = both[0, 0]
    negative = torch.einsum("bkd,bnkd->bkn", original, original[negatives])
    return info_nce(positive.permute(1, 2, 0), negative, config).sum(dim=1).mean()


def joint_loss(network: Network, e: Tensor, layout: Layout, labels: Tensor) -> dict[str, Tensor]:
    """Eq. 14 as ``total``, and its terms. The sequences are the batch's threads, view by view."""
    config, threads = network.config, len(labels)
    views = len(layout.restore) // threads
    active = config.contrastive_weight > 0 and threads > 1  # a lone thread has no negatives
    event, intent = active and config.event_loss, active and config.intent_loss and views == 3

    e = e.detach().requires_grad_(event or intent)
    clean = network(e, layout, with_intents=intent)
    supervised = functional.cross_entropy(clean.logits, labels.repeat(views))
    terms = {}
    if event or intent:
        step = fgsm(supervised, e, config.epsilon)
        perturbed = network(step.add_(e.detach()), layout, with_intents=intent)
        with torch.autocast(e.device.type, enabled=False):
            if event:
                others = draw_negatives(threads, views, config.event_negatives, e.device)
                terms["event"] = event_loss(clean.semantics, perturbed.semantics, others, config)
            if intent:
                others = draw_negatives(threads, 1, config.intent_negatives, e.device)
                a, b = (out.intents.unflatten(0, (3, threads)) for out in (clean, perturbed))
                terms["intent"] = intent_loss(a, b, others, config)
    total = supervised + config.contrastive_weight * sum(terms.values())
    return {"total": total, "cross_entropy": supervised, **terms}
