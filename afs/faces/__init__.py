"""Detect, track, align, warp and recognise faces."""
