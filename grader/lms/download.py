"""Open a class's download: find where the class begins, and which LMS laid it out."""

import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from grader import limits
from grader.errors import UsageError
from grader.lms import blackboard, brightspace, canvas, canvas_pull, gradescope, moodle, nbgrader
from grader.lms.entries import Download, StaffWarning, assign_ids
from grader.lms.folders import CLASS_NAME, is_part_of_work, is_work, read_plain, stem, stray
from grader.lms.layout import Layout
from grader.lms.tree import Node, folder_tree, legacy_names, zip_tree
from grader.submission.files import ZIP_FAULTS, Unreadable, leads_out
from grader.submission.paths import encoding_of

_LAYOUTS: list[Layout] = [
    lms.LAYOUT for lms in (moodle, blackboard, brightspace, gradescope, canvas, canvas_pull)
]
# A lone folder with more loose files than this is taken for a class without remark.
_FEW = 3


@contextmanager
def read_class(
    path: Path,
    exercises: Collection[str] = (),
    leave_out: Iterable[Path | None] = (),
    encoding: str | None = None,
    assignment: nbgrader.Wanted | None = None,
) -> Iterator[Download]:
    """The class at `path`. The names of `exercises` help to tell a class from one student.

    `encoding` is that of the names in a zip, where they are not Unicode. `assignment` is the
    one to take, where students have a folder for each.
    """
    with ExitStack() as stack:
        try:
            root, remarks = _open(path, [other for other in leave_out if other], encoding, stack)
            names = {name.lower() for name in exercises}
            download = _read_tree(root, names, assignment or nbgrader.Wanted())
        except OSError as fault:
            raise UsageError(f"Cannot read {fault.filename or path}: {fault.strerror}.") from None
        except Unreadable as fault:
            raise UsageError(f"Refused {path}. {fault}") from None
        if not download.entries:
            found = "".join(f" {item.text}" for item in download.attention[:3])
            raise UsageError(f"{path} holds no submissions.{found}")
        download.attention += [StaffWarning("", text) for text in remarks]
        yield assign_ids(download)


def _open(
    path: Path, leave_out: list[Path], encoding: str | None, stack: ExitStack
) -> tuple[Node, list[str]]:
    """The class's files, and any remark on how their names were read."""
    if path.is_dir():
        return folder_tree(path.resolve(), leave_out, encoding), []
    size = path.stat().st_size
    if path.is_file():
        with suppress(*ZIP_FAULTS):
            archive = stack.enter_context(zipfile.ZipFile(path))
            if not (names := legacy_names(archive)):
                return zip_tree(archive, size, None), []
            taken = encoding_of(names, encoding)
            remark = (
                f"The names in {path.name} are not Unicode, and were read as {taken}. "
                "If they look garbled, give --encoding."
            )
            return zip_tree(archive, size, taken), [] if taken == encoding else [remark]
    raise UsageError(
        f"{path} is neither a folder nor a whole zip file. If it is a download, fetch it again. "
        "To grade one submission, use `grader grade`."
    )


def _read_tree(root: Node, exercises: Collection[str], assignment: nbgrader.Wanted) -> Download:
    chain = _lone_folders(root)
    for depth, folder in enumerate(chain):
        nbgrader.refuse_whole_course(folder)
        download = _read_lms_download(folder)
        if not download and nbgrader.is_submitted_folder(folder, assignment):
            download = nbgrader.read_submitted(folder, assignment)
        if download:
            download.attention += _strays(chain[:depth])
            return download
    depth, doubt = _class_depth(chain, exercises)
    download = read_plain(list(chain[depth].children), exercises)
    download.attention += _strays(chain[:depth]) + _nested_downloads(chain[depth])
    if doubt:
        download.attention.append(StaffWarning("", doubt))
    return download


def _lone_folders(root: Node) -> list[Node]:
    """The root, then each folder that is the only work in the one before."""
    chain = [root]
    while True:
        if any(node.name == ".." for node in chain[-1].children):
            raise leads_out("/".join([*(node.name for node in chain[1:]), ".."]))
        work = _work(chain[-1])
        if len(work) != 1 or not work[0].is_folder or len(chain) > limits.WRAPPING_FOLDERS:
            return chain
        chain.append(work[0])


def _read_lms_download(folder: Node) -> Download | None:
    nodes: list[Node] = list(folder.children)
    # Take the layout that most names fit, so that one student's file name cannot decide it.
    layout = max(_LAYOUTS, key=lambda layout: sum(map(layout.matches, nodes)))
    named = [node for node in nodes if layout.matches(node)]
    others = [node for node in nodes if not layout.matches(node)]
    if not named or len(named) < sum(map(is_work, others)) + layout.margin:
        return None
    download = layout.read(named)
    if download:
        download.attention += [
            StaffWarning("", f"Not graded: {node.name} is not named as {download.kind} names work.")
            for node in others
            if node.name not in layout.own_files
        ]
    return download


def _class_depth(chain: list[Node], exercises: Collection[str]) -> tuple[int, str]:
    """The index of the folder in `chain` that holds the students, and a warning if unsure."""
    last = len(chain) - 1
    if not last:
        return 0, ""
    work = _work(chain[last])
    parts = sum(is_part_of_work(node, exercises) for node in work)
    named = [depth for depth in range(1, last + 1) if CLASS_NAME.search(chain[depth].name)]
    if last in named and parts < len(work):
        return last, ""
    below = range(max((depth for depth in named if depth < last), default=0) + 1, last + 1)
    clones = [depth for depth in below if chain[depth].is_clone]
    if not clones and len(work) > 1 and 2 * parts < len(work):
        sure = len(work) > _FEW or all(node.is_folder for node in work)
        return last, "" if sure else _taken_for_class(chain[last])
    people = [depth for depth in below if not is_part_of_work(chain[depth], exercises)]
    student = clones[0] if clones else max(people, default=below[0])
    sure = parts > 0 and (bool(clones) or (parts == len(work) and len(people) == 1))
    return student - 1, "" if sure else _taken_for_student(chain[student])


def _taken_for_class(folder: Node) -> str:
    return (
        f"Each entry in {folder.name} was graded as a student. "
        "If they are all one student's files, use `grader grade`."
    )


def _taken_for_student(folder: Node) -> str:
    return f"{folder.name} was graded as one student. If it holds the class, give it as the path."


def _nested_downloads(folder: Node) -> list[StaffWarning]:
    found = []
    for node in folder.children:
        # A folder that cannot be listed is reported when its student is graded.
        with suppress(OSError):
            if any(layout.matches(child) for child in node.children[1:3] for layout in _LAYOUTS):
                text = f"{node.name} looks like a whole download. If it is, give it as the path."
                found.append(StaffWarning(stem(node), text))
    return found


def _strays(folders: list[Node]) -> list[StaffWarning]:
    return [stray(node) for folder in folders for node in folder.children if not is_work(node)]


def _work(folder: Node) -> list[Node]:
    return [node for node in folder.children if is_work(node)]
