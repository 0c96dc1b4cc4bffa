"""The five scales of the paper's Table 2, each from 0 to 5. The wording of the questions and points is ours."""

from dataclasses import dataclass

TOP = 5


@dataclass(frozen=True)
class Scale:
    """One question. `points` holds the wording of the scores 0 to 5."""

    title: str
    question: str
    points: tuple[str, str, str, str, str, str]
    opt_out: str | None = None  # an answer without a score, for when the question does not apply


SCALES = {
    "identity": Scale(
        "Identity",
        "Does the face in the result look like the source person?",
        (
            "Someone else",
            "Barely like them",
            "A little like them",
            "Fairly like them",
            "Very like them",
            "Clearly them",
        ),
    ),
    "attributes": Scale(
        "Attributes",
        "Does the result keep the target's expression, pose and lighting?",
        ("None kept", "Mostly lost", "Partly lost", "Fairly well kept", "Well kept", "Fully kept"),
    ),
    "occlusion": Scale(
        "Anti-occlusion",
        "Do things that cover the face (a hand, hair, glasses) stay intact in front of it?",
        ("Erased", "Badly broken", "Clearly flawed", "Slightly flawed", "Nearly intact", "Intact"),
        opt_out="Nothing covers the face",
    ),
    "details": Scale(
        "Details",
        "How good are the fine details: skin, eyes, teeth and hair?",
        ("None left", "Bad", "Poor", "Fair", "Good", "Excellent"),
    ),
    "fidelity": Scale(
        "Fidelity",
        "Overall, how real does the result look?",
        ("Obviously fake", "Mostly fake", "More fake than real", "More real than fake", "Nearly real", "Fully real"),
    ),
}


def scale_title(name: str) -> str:
    """The heading for one of our scales, or the name itself for a scale from someone's CSV."""
    return SCALES[name].title if name in SCALES else name
