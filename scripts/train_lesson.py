"""Train the small generator that notebooks 2 to 5 take apart:  python scripts/train_lesson.py"""

from afs.course.lesson import WEIGHTS, new_generator
from afs.course.practice import train
from afs.model.checkpoint import Progress, save_checkpoint

STEPS = 2000


def main() -> None:
    save_checkpoint(WEIGHTS, train(new_generator(), STEPS), Progress(step=STEPS))


if __name__ == "__main__":
    main()
