import pytest

from trice.claims.schedule import Schedule
from trice.claims.setup import Setup
from trice.formats.suite import Suite
from trice.stats.passes import pass_difference
from trice.suites.writing import suite_data
from trice.trying.sizing import default_tasks, fewest_tasks, pairs_to_adopt


def test_the_fewest_tasks_grow_with_the_variants():
    assert [fewest_tasks(variants) for variants in (1, 2, 3, 5, 12)] == [36, 36, 39, 51, 59]


@pytest.mark.parametrize("variants", [1, 2, 3, 4, 5, 12, 20])
def test_by_default_a_variant_may_win_two_tasks_and_lose_two(variants):
    tasks = default_tasks(variants)
    schedule = Schedule.of(tasks, tasks)
    last = schedule.look(len(schedule.sizes))
    setup = Setup(tasks, tasks, "metered", 0.6, 0.1, chances=variants, look=last)
    pairs = [(1, 1), (-1, 1)] * 2 + [(0, 1)] * (tasks - 4)
    assert pass_difference(pairs, setup.lower(setup.pass_tail).tail).low > -0.1
    assert tasks >= setup.fewest_tasks


@pytest.mark.parametrize(
    ("tasks", "stop_early", "pairs"),
    [(35, True, None), (60, True, 60), (150, True, 87), (150, False, 150)],
)
def test_an_adoption_waits_for_the_first_look_that_can_make_one(tasks, stop_early, pairs):
    listed = [{"task_id": f"t{number}", "repo": "."} for number in range(tasks)]
    suite = Suite.model_validate(suite_data(listed, {"stop_early": stop_early}))
    assert pairs_to_adopt(suite) == pairs
