"""A fork sets only keys that can make a difference."""

import pytest

from stretto.compose.errors import InvalidInput
from tests.support.steps import call

FIRST = {"set": {"amount": 1}}


@pytest.mark.parametrize(
    ("value", "key", "hint"),
    [
        ("${amount}", "amuont", "Did you mean 'amount'?"),
        ("${amount}", "Amount", "Did you mean 'amount'?"),
        ("${amount}", "zebra", "Its keys are: amount"),
        ("${state}", "amuont", "Did you mean 'amount'?"),
    ],
)
def test_an_unknown_key_is_refused_with_the_nearest(cluster, value, key, hint):
    run = cluster.submit([FIRST, call("work", value=value)])
    run.result(60)
    with pytest.raises(InvalidInput) as refused:
        run.fork("0", {key: 2})
    assert hint in str(refused.value)


@pytest.mark.parametrize(
    ("value", "result"),
    [("${has(state.zebra) ? state.zebra : 0}", 2), ("${state}", {"amount": 1, "zebra": 2})],
)
def test_a_new_key_is_taken_if_a_step_may_read_it(cluster, value, result):
    run = cluster.submit([FIRST, call("work", value=value)])
    run.result(60)
    assert run.fork("0", {"zebra": 2}).result(60) == result
