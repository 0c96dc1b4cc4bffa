"""Training data, the one training loop, and the model folder."""
