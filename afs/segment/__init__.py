"""AmazingSeg at work: masks of the uncovered face, and how they are trained, adapted and measured."""
