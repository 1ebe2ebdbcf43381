from grader import mistake

from .lending import Shelf


@mistake("Shelf")
class OneCopyOfEach(Shelf):
    """You keep only one copy of each title."""

    def __init__(self, titles):
        super().__init__(set(titles))
