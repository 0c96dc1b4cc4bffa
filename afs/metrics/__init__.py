"""Measures of a swap, comparisons, and the paper's ablations."""
