"""A GitHub on loopback, over real git repositories.

Each reply and each request's body is checked against GitHub's published schema, as githubkit
carries it, and so are the names of query parameters.
"""

import base64
import inspect
import json
import re
import subprocess
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

import githubkit
from githubkit_schemas.latest import models

from tests.ci.checkouts import environment
from tests.ci.fast_clock import FastClock

TOKEN = "token-that-must-stay-secret"
STAFF = "teacher"
ON_TIME, LATE = "2026-03-03T20:00:00Z", "2026-03-05T08:00:00Z"
PAGE = 2
_CLIENT = githubkit.GitHub()


@cache
def _schema(model):
    return model.model_json_schema()


def _blank(node, definitions):
    """The least that fits a JSON schema."""
    if "$ref" in node:
        return _blank(definitions[node["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in node:
        is_nullable = {"type": "null"} in node["anyOf"]
        return None if is_nullable else _blank(node["anyOf"][0], definitions)
    if "enum" in node or "const" in node:
        return node.get("enum", [node.get("const")])[0]
    if node.get("type") == "object":
        return {
            name: _blank(node["properties"][name], definitions) for name in node.get("required", ())
        }
    if node.get("format") == "date-time":
        return ON_TIME
    blanks = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
    return blanks.get(node.get("type"))


def make(model, **fields):
    schema = _schema(model)
    value = _blank(schema, schema.get("$defs", {})) | fields
    assert set(fields) <= set(schema["properties"]), (model, fields)
    model.model_validate_json(json.dumps(value))
    return value


def user(login):
    return login and make(models.SimpleUser, login=login, type="Bot" if "[" in login else "User")


class Reply(Exception):
    def __init__(self, status, message, **headers):
        self.status, self.body = status, make(models.BasicError, message=message)
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


class Repository:
    def __init__(self, hub, full_name, private):
        self.hub, self.full_name, self.private = hub, full_name, private
        self.folder = hub.folder / f"{full_name}.git"
        self.folder.mkdir(parents=True)
        self.pulls, self.statuses, self.activity, self.runs = {}, [], [], []
        self.archived = False
        self.git("init", "-q", "--bare", "--template=")
        with (self.folder / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n")

    def git(self, *arguments, feed=b""):
        return subprocess.run(
            ["git", *arguments],
            cwd=self.folder,
            input=feed,
            env=environment(GIT_DIR=self.folder, GIT_CONFIG_GLOBAL="/dev/null"),
            capture_output=True,
            check=True,
        ).stdout.strip()

    def commit(self, files, links=None):
        """Every commit claims to be from 2001."""
        script = b"commit refs/heads/latest\ncommitter S <s@example.edu> 1000000000 +0000\ndata 0\n"
        for mode, group in ((b"100644", files), (b"120000", links or {})):
            for name, content in group.items():
                data = content if isinstance(content, bytes) else content.encode()
                script += b"M %b inline %b\ndata %d\n%b\n" % (mode, name.encode(), len(data), data)
        self.git("fast-import", "--quiet", "--force", feed=script)
        return self.git("rev-parse", "latest").decode()

    def open_pull(self, author, files, *, pushed=ON_TIME, opened=ON_TIME, fork=None, links=None):
        pull = Pull(self, len(self.pulls) + 1, author, fork or self, opened)
        self.pulls[pull.number] = pull
        pull.push(files, pushed, links)
        return pull

    def json(self, model=models.Repository):
        owner, name = self.full_name.split("/")
        url = f"{self.hub.url}/git/{self.full_name}.git"
        state = {"private": self.private, "archived": self.archived}
        return make(model, name=name, owner=user(owner), clone_url=url, **state)


class Pull:
    def __init__(self, repository, number, author, source, opened):
        self.repository, self.number, self.author = repository, number, author
        self.source, self.opened = source, opened
        self.state, self.comments = "open", []

    def push(self, files, when=ON_TIME, links=None):
        self.sha = self.repository.commit(files, links)
        self.repository.git("update-ref", f"refs/pull/{self.number}/head", self.sha)
        ref = f"refs/heads/work/{self.number}"
        self.source.activity.insert(
            0, make(models.Activity, ref=ref, after=self.sha, timestamp=when)
        )

    def comment(self, author, body):
        number = next(self.repository.hub.ids)
        url = f"{self.repository.hub.url}/comment/{number}"
        fields = {"id": number, "user": user(author), "body": body, "html_url": url}
        self.comments.append(make(models.IssueComment, **fields))
        return self.comments[-1]

    @property
    def feedback(self):
        (body,) = [comment["body"] for comment in self.comments if "For commit" in comment["body"]]
        return body

    @property
    def status(self):
        return next(status for sha, status in self.repository.statuses if sha == self.sha)

    def json(self, model):
        head, base = (getattr(models, f"{model.__name__}Prop{side}") for side in ("Head", "Base"))
        source = self.source and self.source.json()
        return make(
            model,
            number=self.number,
            state=self.state,
            user=user(self.author),
            created_at=self.opened,
            updated_at="2026-06-01T00:00:00Z",
            head=make(head, ref=f"work/{self.number}", sha=self.sha, repo=source),
            base=make(base, repo=self.repository.json()),
        )


class Hub:
    def __init__(self, folder):
        self.folder, self.repositories, self.ids = folder, {}, count(1)
        self.login = STAFF
        self.requests, self.mistakes, self.downloaded = [], [], 0
        self._hooks = []
        self.clock = FastClock(folder.with_name("clock"))
        # The secondary rate limit: the most writes within so many seconds.
        self.most_writes = {60: 80, 3600: 500}
        self.write_times, self.refusal_times = [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self.mistakes

    def add(self, full_name, private=True):
        self.repositories[full_name] = Repository(self, full_name, private)
        return self.repositories[full_name]

    def on(self, pattern, effect, times=1):
        """Before a request like "GET /user", raise `effect` or call it."""
        self._hooks += [(pattern, effect)] * times

    def writes(self):
        """The requests that changed something, since the last call."""
        requests, self.requests = self.requests, []
        return [request for request in requests if re.match("(POST|PATCH) /repos", request)]

    def run_hook(self, request):
        self.requests.append(request)
        for hook in self._hooks:
            if re.fullmatch(hook[0], request):
                self._hooks.remove(hook)
                if isinstance(hook[1], Exception):
                    raise hook[1]
                return hook[1]()
        return None

    def limit_writes(self):
        now = self.clock.monotonic()
        for seconds, most in self.most_writes.items():
            if sum(now - when < seconds for when in self.write_times) >= most:
                self.refusal_times.append(now)
                message = "You have exceeded a secondary rate limit."
                raise Reply(403, message, x_ratelimit_remaining=4000)
        self.write_times.append(now)

    def answer(self, request, query, body):
        def route(pattern, operation, body_model=None):
            if match := re.fullmatch(pattern, request):
                group, name = operation.split(".")
                method = getattr(getattr(_CLIENT.rest, group), name)
                assert set(query) <= set(inspect.signature(method).parameters)
                if body_model:
                    assert set(body) <= set(body_model.model_fields)
                    body_model.model_validate(body)
            return match

        if route("GET /user", "users.get_authenticated"):
            if "[bot]" in self.login:
                raise Reply(403, "Resource not accessible by integration")
            return make(models.PublicUser, login=self.login)
        if request == "POST /graphql":
            assert body["query"] == "{ viewer { login } }"
            return {"data": {"viewer": {"login": self.login}}}
        if match := route("GET /orgs/([^/]+)/repos", "repos.list_for_org"):
            names = sorted(name for name in self.repositories if name.startswith(f"{match[1]}/"))
            return [self.repositories[name].json(models.MinimalRepository) for name in names]
        repository = self.repositories.get("/".join(request.split("/")[2:4]))
        if not repository:
            raise Reply(404, "Not Found")
        if route("GET .*/pulls", "pulls.list"):
            pulls = [pull for pull in repository.pulls.values() if pull.state == query["state"]]
            return [pull.json(models.PullRequestSimple) for pull in pulls]
        if match := route(r"GET .*/pulls/(\d+)", "pulls.get"):
            return repository.pulls[int(match[1])].json(models.PullRequest)
        if route("GET .*/activity", "repos.list_activities"):
            return [push for push in repository.activity if push["ref"] == query["ref"]]
        if route("GET .*/actions/runs", "actions.list_workflow_runs_for_repo"):
            times = [when for sha, when in repository.runs if sha == query["head_sha"]]
            runs = [make(models.WorkflowRun, created_at=when) for when in times]
            return make(models.ReposOwnerRepoActionsRunsGetResponse200, workflow_runs=runs)
        if match := route(r"GET .*/issues/(\d+)/comments", "issues.list_comments"):
            return repository.pulls[int(match[1])].comments
        shape = models.ReposOwnerRepoIssuesIssueNumberCommentsPostBody
        if match := route(r"POST .*/issues/(\d+)/comments", "issues.create_comment", shape):
            assert len(body["body"]) <= 65_536
            return repository.pulls[int(match[1])].comment(self.login, body["body"])
        shape = models.ReposOwnerRepoIssuesCommentsCommentIdPatchBody
        if match := route(r"PATCH .*/issues/comments/(\d+)", "issues.update_comment", shape):
            comments = (comment for pull in repository.pulls.values() for comment in pull.comments)
            comment = next(comment for comment in comments if comment["id"] == int(match[1]))
            comment.update(body)
            return comment
        if match := route(r"GET .*/commits/(\w+)/statuses", "repos.list_commit_statuses_for_ref"):
            return [status for sha, status in repository.statuses if sha == match[1]]
        shape = models.ReposOwnerRepoStatusesShaPostBody
        if match := route(r"POST .*/statuses/(\w+)", "repos.create_commit_status", shape):
            assert len(body["description"]) <= 140
            status = make(models.Status, creator=user(self.login), **body)
            repository.statuses.insert(0, (match[1], status))
            return status
        raise AssertionError(f"unknown request: {request}")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        hub, address = self.server.hub, urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {address.path}"
        try:
            hub.run_hook(request)
            if address.path.startswith("/git/"):
                self._git(hub, address, data)
            else:
                self._api(hub, request, address, data)
        except Reply as reply:
            self._send(reply.status, json.dumps(reply.body).encode(), reply.headers)
        except ConnectionError:
            pass
        except Exception as fault:
            hub.mistakes.append(f"{request}: {fault!r}")
            self._send(400, b"{}", {})

    do_POST = do_PATCH = do_GET

    def _api(self, hub, request, address, data):
        if self.headers.get("Authorization", "").partition(" ")[2] != TOKEN:
            raise Reply(401, "Bad credentials")
        if re.match("(POST|PATCH) /repos", request):
            hub.limit_writes()
        query, headers = dict(parse_qsl(address.query)), {"Content-Type": "application/json"}
        value = hub.answer(request, query, json.loads(data) if data else None)
        if isinstance(value, list):
            page = int(query.get("page", 1))
            if len(value) > page * PAGE:
                following = urlencode(query | {"page": page + 1})
                headers["Link"] = f'<{hub.url}{address.path}?{following}>; rel="next"'
            value = value[(page - 1) * PAGE : page * PAGE]
        created = request.startswith("POST /repos")
        self._send(201 if created else 200, json.dumps(value).encode(), headers)

    def _git(self, hub, address, data):
        credentials = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if self.headers.get("Authorization") != f"Basic {credentials}":
            raise Reply(401, "Bad credentials")
        assert "receive-pack" not in self.path
        variables = environment(
            GIT_PROJECT_ROOT=hub.folder,
            GIT_HTTP_EXPORT_ALL=1,
            GIT_CONFIG_GLOBAL="/dev/null",
            GIT_PROTOCOL=self.headers.get("Git-Protocol", ""),
            PATH_INFO=address.path.removeprefix("/git"),
            QUERY_STRING=address.query,
            REQUEST_METHOD=self.command,
            CONTENT_TYPE=self.headers.get("Content-Type", ""),
            HTTP_CONTENT_ENCODING=self.headers.get("Content-Encoding", ""),
        )
        done = subprocess.run(
            ["git", "http-backend"], input=data, env=variables, stdout=subprocess.PIPE
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        hub.downloaded += len(body)
        self._send(int(headers.pop("Status", "200")[:3]), body, headers)

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
