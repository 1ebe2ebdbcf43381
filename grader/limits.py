"""Every limit of size, number and time. docs/limits.md explains them to users."""

from typing import Annotated

from msgspec import Meta, Struct

MB = 1024 * 1024


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What a course may set under `[limits]`."""

    # Per call. Time that a guest spends waiting for a busy processor does not count.
    seconds: Annotated[float, Meta(gt=0, le=3600)] = 0.7
    # Per top-level statement.
    setup_seconds: Annotated[float, Meta(gt=0, le=3600)] = 10.0
    # On top of the interpreter and the preloaded libraries.
    memory_mb: Annotated[int, Meta(ge=16)] = 1024
    scratch_mb: Annotated[int, Meta(ge=1)] = 16


# A submission
FILE_BYTES = 50 * MB
SUBMISSION_BYTES = 100 * MB
CODE_CHARACTERS = MB  # per file; a notebook's Markdown and outputs do not count
CODE_FILES = 500
DATA_BYTES = 32 * MB  # all files that are not code, together
DATA_FILES = 2000
ENTRIES = 20_000
ARCHIVE_DEPTH = 3
ARCHIVE_EXPANSION = 200  # unpacked size over packed size, once past FILE_BYTES
COMPETING_FILES = 8
HELPER_MODULES = 100
PARSED_CHARACTERS = 8 * MB  # in all; each syntax error has its file or cell parsed again

# A guest
IMPORT_SECONDS = 8.0
IMPORTS_NOTED = 2000  # modules that one test's calls import, to be loaded ahead of a second try
FORGIVEN_TIMEOUTS = 5  # tests that may start again because an import used up their time
SETUP_FACTOR = 3  # all top-level statements together get this many times `setup_seconds`
FATAL_STATEMENTS = 2  # each time that this many have hung or crashed, fewer statements are tried
NEAR_LIMIT = 0.5  # a student who needs this share of a time limit is listed for the instructor
NEAR_LIMIT_FOR_AUTHORS = 0.2  # `verify` objects to a right solution that needs more
REBINDINGS_TRIED = 3  # names per failing function, to see whether a later line broke it
TIMEOUTS_PER_FUNCTION = 2  # then its other tests count as timed out
CALLS_PER_TEST = 20  # all calls of one test together get this many times `seconds`
TEST_SECONDS = 10.0  # of a test's own computing, which a student's result can prolong
REQUESTS_PER_TEST = 20_000
WALL_FACTOR = 50  # the wall-clock limit behind each time limit
THREADS = 32
OPEN_FILES = 256
SCRATCH_ENTRIES = 256
PRINTED_CHARACTERS = 10_000  # kept per call; the rest is dropped at no cost in points
MESSAGE_CHARACTERS = 1000  # of an exception
FRAMES = 40  # of a traceback

# The search for a faulty line
REPAIR_CASE_BYTES = 200_000  # of one case's arguments and result
REPAIR_LINES = 200  # of one function
REPAIR_FUNCTIONS = 40  # that one function reaches
REPAIR_EDITS = 3  # besides those to code that is wrong whatever the task

# Between a test and a guest
CASES_BYTES = 512 * MB  # of one `agrees`
CALLBACKS_PER_REQUEST = 500_000
LINKED_CONTAINERS = 2000  # in one message; deeper ones are copied back as parts of their holders
HANDLE_CLASSES = 1000  # objects of further classes offer only their attributes
READ_FILE_BYTES = 16 * MB
ITERATOR_ITEMS = 100_000  # of all the iterators in one value together
ITERATOR_BYTES = 32 * MB
BUILDING_COST = 4_000_000  # to decode one value, in the rough microseconds of `Form.cost`

# The replies to one request
REPLY_BYTES = 64 * MB  # for each call
FUNCTION_REPLY_BYTES = 512 * MB  # all requests to one function together
REPLY_ITEMS = 2_000_000
VALUE_DEPTH = 50
# Arithmetic on huge numbers, and building sets, take quadratic time on hostile input.
INTEGER_BITS = 200_000
DECIMAL_DIGITS = 2000
FRACTION_BITS = 4096
HASH_COLLISIONS = 100  # among the keys of one set or dict
EMPTY_ARRAY_ROWS = 10_000

# A class's download, gradebook and overrides
CLASS_EXPANSION_BYTES = 1000 * MB  # past this, ARCHIVE_EXPANSION holds for a class's zip
WRAPPING_FOLDERS = 8
METADATA_BYTES = 200 * MB  # Gradescope's list of submissions
TABLE_BYTES = 50 * MB
TABLE_CELLS = 5_000_000
DAYS = 3650  # of an extension, or of lateness

# A generated notebook
CARRIED_BYTES = 5 * MB  # of listed files; larger ones come only beside the notebook

# An answer that is graded by hand
ANSWER_CHARACTERS = 50_000  # shown of its text, and of its saved output
ANSWER_PICTURES = 8
ANSWER_PICTURE_BYTES = 4 * MB

# An annotated notebook
ANNOTATED_CELLS = 5000
ANNOTATED_OUTPUTS = 50  # shown per cell
ANNOTATED_PIECE_CHARACTERS = 50_000  # shown per cell or output
ANNOTATED_TEXT_CHARACTERS = MB  # shown of Markdown and outputs together, pictures aside

# Pull requests
PULLS_PER_STUDENT = 5  # the most recently opened ones
FETCH_SECONDS = 180  # for each git command
LISTED_ITEMS = 20_000  # repositories, pull requests, comments or statuses in one listing
RATE_LIMIT_WAIT_SECONDS = 900  # a longer wait is left to the next run

# A batch
WORKER_ATTEMPTS = 3  # workers that may die on one student before that is a grader error
WORKER_IDLE_SECONDS = 120  # a cluster's worker must not keep a killed batch's course for ever
BYTES_IN_FLIGHT = 64 * MB  # of submissions that are read but not yet graded
CONNECT_SECONDS = 10  # to reach a cluster's scheduler
WORKERLESS_SECONDS = 60  # that a cluster may be without any worker
