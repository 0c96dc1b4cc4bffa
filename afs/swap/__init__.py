"""Swapping methods, blending, and the frame pipeline."""
