import os
from pathlib import Path

import pytest

from tests.runner.test_bugs import two_bugs


@pytest.mark.parametrize(
    ("making", "built"),
    [
        ("echo 1 > _version.py", 1),
        ("tr -d ' ' < calc.py > built.txt", 3),
        ("mkdir node_modules; cp calc.py node_modules", 3),
        ('cp calc.py "$TRICE_ENV/copy"', 3),
    ],
)
def test_bugs_share_an_environment_only_if_it_does_not_show_the_original(lab, making, built):
    look = 'cat calc.py; grep -rl "a *[+] *b$" . "$TRICE_ENV/copy" | sed "s/^/found /"'
    # A set-up that names uv is spared the installation of pip.
    two_bugs(lab, setup_cmd=["sh", "-c", f": uv ; {making}"], repair_cmd=["sh", "-c", look])
    lab.run(code=None)
    for task, bug in (("t0", "a - b"), ("t1", "a * b")):
        said = (lab.trial(task) / "agent.log").read_text()
        assert bug in said and "found " not in said
    assert len([*Path(os.environ["TRICE_CACHE_DIR"]).glob("environments/*.json")]) == built
