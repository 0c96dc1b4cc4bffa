"""Start a comparison."""

from afs.consent import require_consent
from afs.ui.backend import Backend
from afs.ui.jobs import Job
from afs.ui.visitors import Visitor


def available_methods(visitor: Visitor) -> dict[str, float]:
    """The methods that the visitor can compare, each with the seconds of training that it needs first."""
    project = visitor.swapped_project()
    from afs.ui.comparing import available

    return available(project, visitor.policy.training_seconds)


def compare(backend: Backend, visitor: Visitor, methods: list[str], tool: str, consent: bool) -> None:
    """Start a comparison on the visitor's target, and on their further clips.

    Args:
        methods: The names of the methods to run.
        tool: The name under which the "added" footage is shown, if there is any.
        consent: Covers the "clips" and the "added" footage, which may show other people.
    """
    project = visitor.swapped_project()
    from afs.ui import comparing

    project.ticked = methods
    clips, results = (visitor.footage[r].files if r in visitor.footage else () for r in ("clips", "added"))
    if clips or results:
        require_consent(consent)
    order = comparing.Order(methods, clips, {tool.strip(): results} if results else {})
    order.check(project, visitor.policy.training_seconds)

    def run(job: Job) -> None:
        comparing.run(job, project, order, visitor.policy.training_seconds, backend.zero_gpu)

    backend.start(visitor, "Comparing", run, project, urgent=False)
