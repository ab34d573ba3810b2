"""`merge` tells a field that was given from one that a model left unset."""

from itertools import product

import pytest
from pydantic import BaseModel

from stretto.compose.reducers import BUILT_IN
from stretto.compose.tagged import UNSET, Tagged, is_unset
from stretto.testing import run


class ProfilePatch(BaseModel):
    name: str | None = None
    email: str | None = None


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ({"email": "e"}, {"name": "Ada", "email": "e"}),
        (ProfilePatch(email="e"), {"name": "Ada", "email": "e"}),
        (ProfilePatch(email=None), {"name": "Ada", "email": None}),
        (ProfilePatch(name=None), {"name": None}),
        (ProfilePatch(), {"name": "Ada"}),
    ],
)
def test_only_what_was_given_is_laid_over(update, expected):
    def save(patch: ProfilePatch):
        return patch.model_dump(exclude_unset=True)

    skills = {"first": lambda: ProfilePatch(name="Ada"), "second": lambda: update, "save": save}
    writes = [{"skill": name, "as": "patch"} for name in ("first", "second")]
    flow = {"state": {"patch": "merge"}, "steps": [*writes, {"skill": "save"}]}
    assert run(flow, skills=skills) == expected


def test_batching_changes_no_value_mark_or_order():
    def seen(mapping):
        return [(key, is_unset(key), item) for key, item in mapping.items()]

    fold = BUILT_IN["merge"].fold
    a, b = Tagged("a", UNSET), Tagged("b", UNSET)
    for updates in product([{"a": 1}, {a: 2, "b": 3}, {b: 4, a: 5}, {"b": 6}], repeat=3):
        whole = seen(fold({}, updates))
        for cut in (1, 2):
            assert seen(fold(fold({}, updates[:cut]), updates[cut:])) == whole
