"""Training batches, the one training loop, and making and training a model."""
