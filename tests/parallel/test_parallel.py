import numpy as np
import pytest
from threadpoolctl import threadpool_info

from spikingsorn.errors import InputError
from spikingsorn.parallel import as_finished, map_tasks


@pytest.mark.parametrize("workers", [1, 2])
def test_a_lambda_is_mapped_in_order(workers):
    assert map_tasks(lambda task: task**2, range(7), workers=workers) == [0, 1, 4, 9, 16, 25, 36]


@pytest.mark.parametrize("workers", [1, 2])
def test_tasks_have_one_blas_thread(workers):
    def threads(size):
        np.ones((size, size)) @ np.ones(size)
        return {pool["num_threads"] for pool in threadpool_info()}

    assert map_tasks(threads, [2, 3], workers=workers) == [{1}, {1}]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failure_is_yielded_and_the_rest_go_on(workers):
    finished = as_finished(lambda task: 1 / task, [1, 0, 4], workers=workers)
    outcomes = {outcome.index: outcome for outcome in finished}
    assert isinstance(outcomes[1].error, ZeroDivisionError)
    assert (outcomes[0].value, outcomes[2].value) == (1, 0.25)


def test_map_raises_the_failure_and_works_afterwards():
    with pytest.raises(ZeroDivisionError):
        map_tasks(lambda task: 1 / task, [0, 1, 2, 3], workers=2)
    assert map_tasks(abs, [-1, -2], workers=2) == [1, 2]


def test_no_tasks_and_no_workers():
    assert map_tasks(abs, []) == []
    with pytest.raises(InputError, match="at least 1"):
        map_tasks(abs, [1], workers=0)
