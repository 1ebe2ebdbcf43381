"""Whether this machine grades with the versions that students were told of."""

from collections.abc import Sequence

from grader.course.environment import installed_version, python_version, read_released, series
from grader.course.exercise import Exercise
from grader.course.model import Course


def departures(course: Course, exercises: Sequence[Exercise]) -> list[str]:
    """A line for the instructor on each difference that can change a grade."""
    released = read_released(course.folder)
    told = [released[exercise.id] for exercise in exercises if exercise.id in released]
    texts = [
        f"The handout was released with Python {python}, and this is {series(python_version())}. "
        f"Right work may lose points. Grade again with Python {python}."
        for python in sorted({series(versions.python) for versions in told})
        if python != series(python_version())
    ]
    for name, version in sorted({pair for versions in told for pair in versions.libraries.items()}):
        here = installed_version(name)
        if here is None or series(here) != series(version):
            texts.append(
                f"The handout was released with {name} {version}, and this machine has "
                f"{here or 'none'}. Right work may lose points. "
                f"Run `pip install {name}=={version}` and grade again."
            )
    return texts
