assert side == 44
assert errors[counts.index(8)] < errors[0] / 3
assert (swaps - generator(crops, y_target)[-1]).abs().mean() > 0.05, "y changes the person"
