"""The model folder, its checkpoints and its migrations."""
