"""AmazingSeg in use: inference, training, fine-tuning and evaluation of the visible-face mask."""
