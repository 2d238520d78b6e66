"""No command writes over evidence or its own input."""

import os
import shutil

import click
import pytest

from tests.kit import Lab
from trice.cli import main
from trice.formats import layout

# An option that takes a path is an output, and is tried below, unless it is named here.
ONLY_READ = {
    *("--prices", "--results", "--suite"),
    *("--ab-suite", "--changelog", "--dist-dir", "--key", "--manifest", "--mount", "--paper"),
    *("--prompt-file", "--protocol", "--public-key", "--python", "--repo", "--source"),
    *("--sources", "--suite-result", "--tasks-dir", "--weights"),
}
OUTPUT_WORDS = ("out", "write", "ledger", "save")
NEEDED = {"run": ["--repo", "repo"], "suite scaffold": ["--source", "suite.json"]}
DIFF = "out/trials/t0/trice-1/diff.patch"


def outputs(group=main, path=()):
    for name, command in group.commands.items():
        words = (*path, name)
        if isinstance(command, click.Group):
            yield from outputs(command, words)
        given = ["suite.json" for p in command.params if p.param_type_name == "argument"]
        if name == "proxy":
            # Whatever follows the agent's name is the agent's own.
            given = []
        for option in (
            p for p in command.params if p.param_type_name == "option" and not p.is_flag
        ):
            flag = option.opts[0]
            is_path = isinstance(option.type, click.Path | click.File) and flag not in ONLY_READ
            if is_path or any(word in flag.split("-") for word in OUTPUT_WORDS):
                line = [*words, *given, *NEEDED.get(" ".join(words), ()), flag]
                yield pytest.param(line, id=" ".join([*words, flag]))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("made"))
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("TRICE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        environment.setenv("TRICE_TOKENIZER", "estimate")
        lab.suite(replicates=1)
        lab.run()
        lab.trice("keygen")
        lab.trice("bundle", "out", "--out", "a.trice.zip")
        lab.trice("claim", "out", "--out", "claim.json")
    return lab.root


@pytest.fixture
def lab(made, tmp_path):
    return Lab(shutil.copytree(made, tmp_path / "lab"))


def refused(lab, *args):
    def files():
        return {path: path.read_bytes() for path in lab.root.rglob("*") if path.is_file()}

    before = files()
    assert "would overwrite" in lab.trice(*args, code=2).stderr
    assert files() == before


@pytest.mark.parametrize("line", list(outputs()))
def test_every_output_option_is_guarded(lab, line):
    refused(lab, *line, DIFF)


@pytest.mark.parametrize(
    "name",
    [
        "a.trice.zip",
        "trice.key",
        "trice.key.pub",
        "claim.json",
        "claim.md",
        f"out/{layout.MANIFEST}",
    ],
)
def test_evidence_is_known_however_it_is_named(lab, name):
    (lab.root / "soft.csv").symlink_to(name)
    for spelling in (name, "soft.csv", f"absent/../{name}"):
        refused(lab, "report", "out", "--format", "csv", "--out", spelling)


@pytest.mark.parametrize("name", ["a.trice.zip", "trice.key", "claim.json", DIFF])
def test_a_hard_link_is_the_file_itself(lab, name):
    os.link(lab.root / name, lab.root / "hard.html")
    refused(lab, "report", "out", "--out", "hard.html")


def test_no_input_is_overwritten(lab):
    refused(lab, "report", "a.trice.zip", "--out", "a.trice.zip")
    lab.trice("report", "out", "--format", "csv", "--out", "trials.csv")
    os.link(lab.root / "trials.csv", lab.root / "page.html")
    refused(lab, "analyze", "trials.csv", "--out", "page.html")
    lab.write("trace.json", "[]")
    refused(lab, "apply", "trace.json#1", "--to", "trace.json")
    lab.write("harbor/task.toml", 'version = "1.0"')
    refused(lab, "suite", "import", "harbor", "--out", "harbor/task.toml")


def test_the_files_that_come_with_an_output_are_guarded_too(lab):
    for name in ("schemas/suite.schema.json", "rows/trice-1.jsonl", "audit.dsse.json"):
        (lab.root / name).parent.mkdir(exist_ok=True)
        (lab.root / name).symlink_to(lab.root / "trice.key")
    refused(lab, "schema", "--write", "schemas")
    refused(lab, "suite", "export", "out", "--out", "rows")
    refused(lab, "audit", "trace.json", "--out", "audit.json")
    shutil.copy(lab.root / "trice.key", lab.root / "claim.tex")
    refused(lab, "claim", "out", "--out", "claim.json")


def test_a_bundle_replaces_only_one_of_the_same_experiment(lab):
    lab.suite(replicates=1, prompt="Another task.")
    lab.trice("suite", "suite.json", "--out-dir", "other")
    refused(lab, "bundle", "other", "--out", "a.trice.zip")
    lab.trice("bundle", "other")
    lab.trice("suite", "suite.json", "--out-dir", "other", "--replicates", 2)
    lab.trice("bundle", "other", "--key", "trice.key")


@pytest.mark.parametrize(
    "line",
    [
        "report out --out out/report.html",
        "report a.trice.zip --out page.html",
        "report out --format csv --out out/trials.csv",
        "claim out --out claim.json",
        "suite export out",
        "schema --write schemas",
    ],
)
def test_a_command_replaces_its_own_earlier_output(lab, line):
    for _ in range(2):
        lab.trice(*line.split())
    lab.trice("verify", "out")
