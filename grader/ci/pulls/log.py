"""What a run has to tell the instructor."""

from dataclasses import dataclass, field

from grader.classroom.downloads import Attention


@dataclass
class Log:
    attention: list[Attention] = field(default_factory=list)
    # Something could not be fetched or posted, so the run is not complete.
    has_failures: bool = False

    def note(self, about: str, text: str) -> None:
        self.attention.append(Attention(about, text))

    def failed(self, about: str, text: str) -> None:
        self.note(about, text)
        self.has_failures = True
