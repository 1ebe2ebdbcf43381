import io
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

from grader.canvas import transport
from grader.cli import main
from tests.canvas.loopback_canvas import TOKEN, Canvas


def grader(*arguments, status=0, typed=""):
    """Runs the command in this process, and returns all that it printed."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        pytest.MonkeyPatch.context() as patch,
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as ended,
    ):
        patch.setattr(sys, "argv", ["grader", *map(str, arguments)])
        patch.setattr(sys, "stdin", io.StringIO(typed))
        main()
    text = printed.buffer.getvalue().decode()
    assert status is None or ended.value.code == status, text
    assert TOKEN not in text and "Traceback" not in text, text
    return text


@pytest.fixture(scope="module")
def server():
    canvas = Canvas()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANVAS_TOKEN", TOKEN)
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.setattr(transport, "_RETRY_PAUSES", (0,))
        patch.setattr(transport, "_THROTTLE_PAUSES", (0, 0))
        yield canvas
    canvas.close()


@pytest.fixture
def canvas(server, tmp_path, monkeypatch):
    """An empty class. After every test, the token must be neither at the storage host nor on disk."""
    monkeypatch.chdir(tmp_path)
    server.reset()
    yield server
    assert not [seen for seen in server.requests if seen.host == "storage" and TOKEN in repr(seen)]
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]
