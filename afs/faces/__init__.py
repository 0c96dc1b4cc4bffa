"""Detect, track, align and recognise faces."""
