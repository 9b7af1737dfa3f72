"""IRDNet's layers and losses: tensors in, tensors out."""
