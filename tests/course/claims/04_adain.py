from afs.course.budget import is_short

assert change < 0.01
within = (means["target"] - means["target"].mean(0)).abs().mean()
assert (means["target"].mean(0) - means["source"].mean(0)).abs().mean() > 3 * within
if not is_short():
    errors = {name: practice.held_out_error(run) for name, run in runs.items()}
    assert errors["y ignored"] > 1.1 * max(errors["AdaIN+"], errors["y joined to the latent"]), errors
