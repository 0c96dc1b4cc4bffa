"""The frame pipeline, and blending."""
