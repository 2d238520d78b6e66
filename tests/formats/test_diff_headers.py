import os

import pytest

from tests.kit import commit, git
from trice.context.hunks import hunks_of
from trice.formats.diff_headers import sections_of, written_paths


@pytest.mark.parametrize("name", ["a.py", "x b/y z.py", 'say "hi".py', "tab\there", "dé/jà.py"])
def test_every_header_gives_the_name_that_git_was_given(tmp_path, name):
    commit(tmp_path, {name: "one\n", "gone": "old\n"})
    (tmp_path / name).write_text("two\n")
    (tmp_path / "gone").unlink()
    diff = os.fsencode(git(tmp_path, "diff") + "\n")
    assert {found for found, _ in sections_of(diff)} == {name.encode(), b"gone"}
    assert written_paths(diff) == [name.encode()]
    assert {hunk.path for hunk in hunks_of(diff)} == {name, "gone"}
