"""Runs action.yml as one job of a GitHub runner would: runner.py ACTION STATE [INPUT=VALUE]...

The working directory is the workspace. STATE/site stands in for github.com, on loopback, and
STATE/cache for the cache service. STATE/api.json is what its API holds: see github_api.py. Variables
such as GITHUB_BASE_REF pass through. Only the expressions that action.yml uses are understood.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any

from github_api import TOKEN, Api

import yaml


@dataclass
class Job:
    state: Path
    variables: dict[str, str]
    context: dict[str, str]
    exit_code: int = 0

    def value(self, name: str) -> str:
        if name.startswith("'"):
            return name.strip("'")
        return self.context.get(name, "") if name.startswith("steps.") else self.context[name]

    def expand(self, text: str) -> str:
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self.value(match[1]), text)

    def holds(self, condition: str) -> bool:
        terms = condition.split(" && ") if condition else []
        if self.exit_code != 0 and "always()" not in terms:
            return False
        comparisons = (term.split(" ") for term in terms if term != "always()")
        return all((self.value(left) == self.value(right)) == (sign == "==") for left, sign, right in comparisons)

    def cache(self, step: dict[str, Any]) -> dict[str, str]:
        folder = self.expand(step["with"]["path"])
        entry = self.state / "cache" / self.expand(step["with"]["key"])
        if step["uses"].startswith("actions/cache/save@"):
            shutil.copytree(folder, entry)
        elif entry.exists():
            shutil.copytree(entry, folder)
            return {"cache-hit": "true"}
        elif "restore-keys" in step["with"]:
            earlier = sorted(entry.parent.glob(step["with"]["restore-keys"] + "*"), key=os.path.getmtime)
            if earlier:
                shutil.copytree(earlier[-1], folder)
                return {"cache-matched-key": earlier[-1].name}
        return {}

    def script(self, step: dict[str, Any]) -> dict[str, str]:
        if "${{" in step["run"]:
            sys.exit(f"{step['name']} interpolates into its script")
        outputs = self.state / "outputs"
        outputs.write_text("")
        own = {name: self.expand(text) for name, text in step["env"].items()}
        self.exit_code = subprocess.call(
            ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", step["run"]],
            env={**os.environ, **self.variables, **own, "GITHUB_OUTPUT": str(outputs)},
        )
        return dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    def run(self, step: dict[str, Any]) -> None:
        if not self.holds(step.get("if", "")):
            return
        print(f"step: {step['name']}", flush=True)
        outputs = self.cache(step) if "uses" in step else self.script(step)
        self.context |= {f"steps.{step.get('id')}.outputs.{name}": text for name, text in outputs.items()}


def main(folder: Path, state: Path, given: dict[str, str]) -> None:
    action = yaml.safe_load((folder / "action.yml").read_text())
    inputs = {name: entry["default"] for name, entry in action["inputs"].items()} | given
    context = {f"inputs.{name}": text for name, text in inputs.items()} | {"github.action_repository": "OWNER/podlint"}
    site = functools.partial(Api, directory=state / "site")
    (state / "summary.md").write_text("")
    with ThreadingHTTPServer(("127.0.0.1", 0), site) as server, tempfile.TemporaryDirectory() as temporary:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(folder),
            "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}/api",
            "GITHUB_EVENT_PATH": str(state / "event.json"),
            "GITHUB_REPOSITORY": "acme/fleet",
            "GITHUB_SERVER_URL": f"http://127.0.0.1:{server.server_port}",
            "GITHUB_STEP_SUMMARY": str(state / "summary.md"),
            "GITHUB_WORKSPACE": str(Path.cwd()),
            "RUNNER_ARCH": "X64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": temporary,
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
        }
        job = Job(state, variables, context | {"github.token": TOKEN, "runner.temp": temporary})
        for step in action["runs"]["steps"]:
            job.run(step)
    sys.exit(job.exit_code)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), dict(pair.split("=", 1) for pair in sys.argv[3:]))
