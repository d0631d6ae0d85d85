"""A stand-in for GitHub's REST API for issue comments, written from its documentation.

Its state is the file api.json beside the served folder:

  comments  those of pull request 7
  read_only true for the token of a fork
  limited   how many further requests meet the secondary rate limit
  used_up   true if the primary rate limit is, for the next hour
"""

import json
import re
import time
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-of-the-job"
COMMENTS = "/api/repos/acme/fleet/issues/7/comments"
LONGEST_BODY = 65536

Answer = tuple[int, Any, dict[str, str]]


class Api(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.startswith("/api/"):
            self.serve_api()
        else:
            super().do_GET()

    def do_POST(self) -> None:
        self.serve_api()

    def do_PATCH(self) -> None:
        self.serve_api()

    def serve_api(self) -> None:
        file = Path(self.directory).parent / "api.json"
        state = json.loads(file.read_text())
        sent = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        status, answer, headers = self.refusal(state) or self.answer(state["comments"], sent)
        file.write_text(json.dumps(state))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def refusal(self, state: dict[str, Any]) -> Answer | None:
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        if state.get("limited"):
            state["limited"] -= 1
            return 403, {"message": "You have exceeded a secondary rate limit"}, {"Retry-After": "1"}
        if state.get("used_up"):
            limits = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3600)}
            return 429, {"message": "API rate limit exceeded"}, limits
        if state.get("read_only") and self.command != "GET":
            return 403, {"message": "Resource not accessible by integration"}, {"x-ratelimit-remaining": "999"}
        return None

    def answer(self, comments: list[dict[str, Any]], sent: bytes) -> Answer:
        url = urlsplit(self.path)
        if self.command == "GET" and url.path == COMMENTS:
            return self.page(comments, {name: int(values[0]) for name, values in parse_qs(url.query).items()})
        body = json.loads(sent or "{}").get("body", "")
        if not 0 < len(body) <= LONGEST_BODY:
            return 422, {"message": "Validation Failed"}, {}
        if self.command == "POST" and url.path == COMMENTS:
            comments.append({"id": len(comments) + 1, "user": {"type": "Bot"}, "body": body})
            return 201, comments[-1], {}
        if self.command == "PATCH" and (
            match := re.fullmatch(r"/api/repos/acme/fleet/issues/comments/(\d+)", url.path)
        ):
            comments[int(match[1]) - 1]["body"] = body
            return 200, comments[int(match[1]) - 1], {}
        return 404, {"message": "Not Found"}, {}

    def page(self, comments: list[dict[str, Any]], query: dict[str, int]) -> Answer:
        size = min(query.get("per_page", 30), 100)
        page = query.get("page", 1)
        address = f"http://{self.headers['Host']}{COMMENTS}?per_page={size}&page="
        links = [f'<{address}{page - 1}>; rel="prev"'] if page > 1 else []
        if page * size < len(comments):
            links += [f'<{address}{page + 1}>; rel="next"', f'<{address}{-(-len(comments) // size)}>; rel="last"']
        return 200, comments[(page - 1) * size : page * size], {"Link": ", ".join(links)} if links else {}
