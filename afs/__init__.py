"""AmazingFS: occlusion-resistant video face swapping, as a teaching suite."""

__version__ = "0.1.0"
