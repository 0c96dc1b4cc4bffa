from afs.course.budget import is_short

marks = afs.verify(path)
assert marks.watermark and marks.consent.statement == SAMPLE_LICENCES
assert clip.swapped_counts == (clip.frame_count,) and clip.model.settings.method == "amazingfs"
assert not torch.equal(snapshots[0], snapshots[STEPS])
if not is_short():
    assert errors[STEPS]["trained on"] < errors[STEPS]["held out"] < 0.8 * errors[0]["held out"]
    assert mouth.corr().iloc[0, 1] > 0.85 and mouth["your swap"].std() > 0.6 * mouth["the target"].std()
