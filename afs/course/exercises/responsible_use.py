"""The exercises of notebook 10."""

from afs.course.exercise import Case, Exercise

EXERCISES = {
    "any_false_alarm": Exercise(
        "`norm.cdf(threshold)` is the chance that one picture stays below the threshold. All of them must.",
        Case((3.0, 1000), 0.74097, {"Chances do not add up: that is the expected count.": 1.3499}),
        Case((5.0, 1_000_000), 0.24923),
    ),
    "swap_despite_no_mark": Exercise(
        "a file without a mark is either genuine, or a swap that shows none. Divide the second kind by both.",
        Case((0.5, 0.2), 4 / 9, {"Divide by the share of files that have no mark.": 0.4}),
        Case((0.1, 0.0), 0.1),
    ),
}
