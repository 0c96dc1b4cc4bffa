assert side == 44
assert errors[counts.index(8)] < errors[0] / 3
assert (swaps - generator(crops, y_target)[-1]).abs().mean() > 0.05, "y changes the person"
pushed = generator.decode(latents[2:3] + 2 * slopes[NAMES.index("smile")], y_source)[-1]
assert (pushed - swaps[2]).abs().mean() > 0.03, "a push changes the face"
