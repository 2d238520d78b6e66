import copy
from typing import Literal

import click
import pytest

import trice as package
from tests.release.projects import CARDS, unmet
from trice.cli import main
from trice.formats.base import Model
from trice.release import contract, surface

CARD = f"{CARDS}/contract.json"


class Inner(Model):
    size: int = 0


class Note(Model):
    kind: Literal["a", "b"] = "a"
    parts: list[Inner] = []  # noqa: RUF012


@pytest.fixture
def recorded(lab, trice, monkeypatch):
    monkeypatch.setattr(main, "commands", dict(main.commands))
    monkeypatch.setattr(surface, "documents", lambda: {"note": Note})
    monkeypatch.setattr(contract, "LISTING", lab.root / "contract.txt")
    contract.LISTING.write_text(surface.as_text(surface.surface(main)))
    assert unmet(trice("contract")) == {}


def change_keygen(params):
    main.commands["keygen"] = changed = copy.copy(main.commands["keygen"])
    changed.params = params(changed.params)


def test_additions_are_named_but_break_nothing(recorded, trice):
    main.add_command(click.Command("new"))
    change_keygen(lambda params: [*params, click.Option(["--new"])])
    assert trice("verify-contract", CARD)["not_proved"] == []
    assert unmet(trice("contract")) == {
        "listed": "not listed: command trice keygen, command trice new"
    }


@pytest.mark.parametrize(
    ("params", "lost"),
    [
        (lambda params: params[1:], "lost --out="),
        (lambda params: [*params, click.Option(["--new"], required=True)], "lost requires()"),
    ],
)
def test_a_changed_command_is_named(recorded, trice, params, lost):
    change_keygen(params)
    assert any(lost in error for error in trice("verify-contract", CARD, code=1)["errors"])
    assert trice("contract", code=1)["data"]["broken"] == {"command trice keygen": lost}


def test_a_lost_command_name_or_schema_key_is_named(recorded, trice, monkeypatch):
    class Later(Model):
        kind: Literal["a", "c"] = "a"

    del main.commands["keygen"]
    monkeypatch.setattr(package, "verify_bundle", lambda public_key, path: None, raising=False)
    monkeypatch.setattr(surface, "documents", lambda: {"note": Later})
    card = trice("contract", code=1)
    assert unmet(card).keys() == {"api", "command", "schema", "listed"}
    assert card["data"]["broken"] == {
        "api verify_bundle": "lost path@0 public_key@1 requires(path)",
        "command trice keygen": "removed",
        "schema note": 'lost kind="b"',
        "schema note parts[]": "removed",
    }


@pytest.mark.parametrize(("entry", "lost"), [("command c", []), ("schema s", ["requires(a,b)"])])
def test_a_command_may_come_to_require_less_but_a_schema_may_not(entry, lost):
    assert (
        surface.beyond({entry: ["requires(a,b)"]}, {entry: ["requires(a)"]}).get(entry, []) == lost
    )


def test_the_help_lists_no_verifier_for_each_card(lab):
    listed = lab.trice("--help").stdout
    assert "integrity" in listed and "verify-integrity" not in listed and "crates" not in listed
    assert "trice verify-integrity integrity.json" in lab.trice("integrity", "--help").stdout
