from afs.course.budget import is_short

if not is_short():
    assert spared["after"] > spared["before"] + 0.3
    wrong = {name: np.abs(mask - visible).mean() for name, mask in found.items()}
    assert wrong["boundary"] > 2 * max(wrong["Dice"], wrong["cross-entropy"], wrong["Eq. 17"])
