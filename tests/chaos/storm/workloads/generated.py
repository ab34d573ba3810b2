"""Random files, functions and canvases, against the reference interpreter, asyncio and Celery."""

from tests.support import canvases, differential, programs
from tests.support.agreement import assert_program_ending, assert_same_ending
from tests.support.generator import INPUTS, Generator


def file(user):
    path = Generator(user.key, user.cluster.folder).write(depth=user.random.choice([1, 2, 3]))
    user.insist(assert_same_ending, user.submit(path, INPUTS), path)


def function(user):
    inputs = programs.generate(user.key)
    run = user.adopt(user.insist(programs.submit_program, user.client, inputs, user.key))
    user.insist(assert_program_ending, run, inputs)
    user.assert_committed_once(run)


def canvas(user, on_celery):
    seed = user.random.choice(list(on_celery))
    run = user.submit(canvases.generate(seed))
    result = user.insist(differential.result_of, run)
    assert result == on_celery[seed].result, (seed, result)
    user.assert_committed_once(run)
