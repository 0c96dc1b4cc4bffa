assert all(stams[k].channel(clip_maps[k]).std(0).mean() < 0.05 for k in (0, 3)), "the channel gates hardly change"
assert 1 < change.mean() < 15, "skipping STAM changes only detail"
assert spatial(f)[..., 3:10, 5:11].mean() < spatial(f).mean() - 0.1, "Ms is lower over the features"
