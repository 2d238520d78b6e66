"""The root command: help by section, and the one place where errors become exit codes."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import click

from trice.errors import TriceError

Section = Literal[
    "Run an experiment",
    "Agents, context and traces",
    "Statistics and claims",
    "Evidence",
    "Releases",
    "Formats and this machine",
]
_MOST_USED = ("try", "cost", "suite", "report", "verify", "proxy", "demo")
"""These come first in the help, and not again in their sections."""
_SECTION_OF: dict[str, Section] = {}


class UserPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return Path(super().convert(value, param, ctx)).expanduser()  # type: ignore[arg-type]


PATH = UserPath(path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


class Root(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Looking for plug-ins takes time, and one that logs what Pydantic reads would leak it.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        try:
            return super().invoke(ctx)
        except TriceError as error:
            click.echo(f"trice: {plain(str(error))}", err=True)
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            click.echo(f"trice: {plain(where)}{error.strerror or error}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("trice: interrupted; what had finished is kept", err=True)
            ctx.exit(130)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, Sequence[str]] = {"Start here": _MOST_USED}
        for section in get_args(Section):
            own = (name for name in self.commands if _SECTION_OF.get(name) == section)
            sections[section] = [name for name in own if name not in _MOST_USED]
        for heading, names in sections.items():
            shown = (self.commands[name] for name in names if not self.commands[name].hidden)
            if rows := [(str(each.name), each.get_short_help_str(70)) for each in shown]:
                with formatter.section(heading):
                    formatter.write_dl(rows)


@click.group(
    cls=Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="trice-runner", prog_name="trice")
def main() -> None:
    """Does a change to a coding agent lower the bill without breaking its work?

    `trice cost` shows what is worth testing, and `trice try` tests it. Each command's --help has
    an example.
    """


def command(
    name: str, section: Section, example: str, **settings: Any
) -> Callable[[Callable[..., Any]], click.Command]:
    """Add a command, or with `cls=click.Group` a group, to a section of `trice --help`."""
    _SECTION_OF[name] = section
    return main.command(name, epilog=epilog(example), **settings)


def epilog(example: str) -> str:
    return f"\b\nExample:\n  {example}"


def plain(text: str) -> str:
    """One line, with no character that could drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
