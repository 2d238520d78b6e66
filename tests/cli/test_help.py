import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

from trice.cli import main


def commands(group=main, path=()):
    for name, command in group.commands.items():
        if not command.hidden:
            yield pytest.param((*path, name), command, id=" ".join((*path, name)))
            if isinstance(command, click.Group):
                yield from commands(command, (*path, name))


@pytest.mark.parametrize(("path", "command"), list(commands()))
def test_every_command_has_a_summary_that_fits_and_an_example(path, command):
    assert not command.get_short_help_str(66).endswith("...")
    assert f"trice {' '.join(path)}" in command.epilog


def test_the_help_begins_with_the_commands_that_most_people_need(lab):
    first = lab.trice("--help").stdout.partition("Start here:\n")[2].partition("\n\n")[0]
    assert [line.split()[0] for line in first.splitlines()][:2] == ["try", "cost"]


def test_help_imports_nothing_heavy():
    script = "import sys, trice.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "numpy", "rich", "jinja2", "aiohttp"} & set(loaded)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ana", "analyze"),
        ("suite s", "scaffold suite.json"),
        ("suite suite.json --reh", "--rehearse"),
    ],
)
def test_bash_completes_commands_suites_and_options(tmp_path, typed, offered):
    (tmp_path / "suite.json").touch()
    script = f"""eval "$(trice completion bash)"
    COMP_WORDS=(trice {typed}); COMP_CWORD={len(typed.split())}
    _trice_completion trice; echo "${{COMPREPLY[*]}}"
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=env, text=True)
    assert done.strip() == offered
