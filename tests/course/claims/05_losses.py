from afs.course.budget import is_short


def sharpness(generator):
    return middle(blur(lesson.both_people(generator, shown), 0.006)).diff(dim=2).abs().mean()


assert LOSSES["style"](FAULTS["quartered"](2)) < LOSSES["style"](FAULTS["blurred"](2))
if not is_short():
    assert sharpness(without) < 0.85 * sharpness(sharp)
    assert all(sharpness(each) > sharpness(without) for each in (with_adversarial, with_style))
    assert cosines["with Eq. 12"][0] > cosines["taught swap"][0]
    assert cosines["with Eq. 12"][1] < cosines["taught swap"][1]
