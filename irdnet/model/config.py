"""IRDNet's shape and objective. The defaults are the paper's wherever it gives one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    hidden: int = 256  # per direction of the BiLSTM
    kernels: tuple[int, ...] = (2, 3, 4)
    filters: int = 256
    capsules: int = 4
    capsule_width: int = 50
    routing_rounds: int = 3
    intents: int = 4  # K
    intent_width: int = 64
    dropout: float = 0.3
    standardize: bool = True

    contrastive_weight: float = 0.05  # lambda
    temperature: float = 0.1  # tau
    epsilon: float = 0.001
    event_negatives: int = 5
    intent_negatives: int = 10
    positives_in_denominator: bool = True

    # Table 2 removes these parts one at a time.
    use_bilstm: bool = True
    use_capsules: bool = True
    use_rewrites: bool = True
    event_loss: bool = True
    intent_loss: bool = True
    intent_head: bool = False  # the classifier also reads the intents

    @property
    def trains_intents(self) -> bool:
        contrasted = self.intent_loss and self.use_rewrites and self.contrastive_weight > 0
        return contrasted or self.intent_head
