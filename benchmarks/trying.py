"""Run `trice try` in a fresh clone, with an empty cache, against a scripted provider on loopback.

    python benchmarks/trying.py REPO [OPTION...]

The options go to `trice try`, and the agent must be on the PATH. The provider applies each task's
own fix, so this times TRICE and says nothing about any model. The agent is confined in bubblewrap.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from trice.rehearsal.script import shell_script
from trice.rehearsal.scripted.server import ScriptedServer

USUAL = ["--agent=claude-code", "--variant=model=claude-haiku-4-5", "--budget=50"]


def main(repository: str, options: list[str], scratch: Path) -> int:
    clone, calls = scratch / "clone", []
    subprocess.run(["git", "clone", "--quiet", repository, clone], check=True)

    def next_command(messages) -> str | None:
        calls.append(time.monotonic())
        if any(message.tool_calls for message in messages):
            return None
        folder, told = clone / "trice-try", "\n".join(message.text for message in messages)
        tasks = json.loads((folder / "suite.json").read_text())["tasks"]
        # Two bugs may fail the same tests in the same way. Only the right patch then applies.
        commands = [
            f"printf %s {shlex.quote((folder / task[key]).read_text())} | git apply {flag}"
            for task in tasks
            for key, flag in (("reference_patch", ""), ("bug_patch", "--reverse"))
            if key in task and task["prompt"] in told
        ]
        return " || ".join(commands) or None

    env = os.environ | {"TRICE_CACHE_DIR": str(scratch / "cache"), "ANTHROPIC_API_KEY": "dummy"}
    with ScriptedServer(shell_script(next_command)) as server:
        command = [sys.executable, "-m", "trice", "try", "--yes", "--sandbox=bwrap", *options]
        start = time.monotonic()
        done = subprocess.run(
            [*command, "--upstream", server.upstream("anthropic")], cwd=clone, env=env
        )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    changed = subprocess.run(
        ["git", "status", "--porcelain"], cwd=clone, capture_output=True
    ).stdout
    if calls:
        print(f"First metered call after {calls[0] - start:.0f} s.")
    print(
        f"In all: {time.monotonic() - start:.0f} s wall, {used.ru_utime + used.ru_stime:.0f} s CPU."
    )
    print(f"Files that git sees as changed: {len(changed.splitlines())}.")
    return done.returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(delete="KEEP" not in os.environ) as folder:
        sys.exit(main(sys.argv[1], sys.argv[2:] or USUAL, Path(folder)))
