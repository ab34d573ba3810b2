"""A key's tag, such as that of a model's unset field, outlasts an expression and stays unseen."""

from datetime import date
from uuid import UUID

import pytest
from pydantic import BaseModel

from stretto.compose.expressions import Template
from stretto.compose.tagged import UNSET, Tagged, tag, untag
from stretto.testing import run


class ContactPatch(BaseModel):
    name: str | None = None
    email: str | None = None


class ContactEdit(BaseModel):
    patch: ContactPatch
    note: str = ""


#: The patches are equal but for what was given.
KEEP, CLEAR = {"name": "Ada"}, {"name": "Ada", "email": None}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("[patches[0]]", [KEEP]),
        ("patches.filter(p, p.name == 'Ada')", [KEEP, CLEAR]),
        ("size(patches) > 1 ? patches.reverse() : []", [CLEAR, KEEP]),
        ("patches.slice(1, 2) + [coalesce([null, dig(patches, [0])])]", [CLEAR, KEEP]),
        ("edits.sortBy(e, e.note).map(e, e.patch)", [KEEP, CLEAR]),
        ("[patches, patches].flatten().distinct()", [KEEP, CLEAR]),
        ("[{'name': patches[0].name, 'email': null}, patches[0]]", [CLEAR, KEEP]),
    ],
)
def test_a_field_that_was_left_out_stays_so(code, expected):
    def patches() -> list[ContactPatch]:
        return [ContactPatch(**KEEP), ContactPatch(**CLEAR)]

    def edits(patches: list[ContactPatch]) -> list[ContactEdit]:
        return [ContactEdit(patch=one) for one in patches]

    def save(chosen: list[ContactPatch]):
        return [one.model_dump(exclude_unset=True) for one in chosen]

    saving = {"skill": "save", "with": {"chosen": f"${{{code}}}"}}
    flow = {"steps": [{"skill": "patches"}, {"skill": "edits"}, saving]}
    assert run(flow, skills={"patches": patches, "edits": edits, "save": save}) == expected


@pytest.mark.parametrize("key", [date(2030, 1, 31), UUID(int=7), b"\0"])
def test_a_key_that_is_not_text_keeps_its_type(key):
    assert untag(Template.bare("[m]").render({"m": {tag(key): 1}})) == [{key: 1}]


@pytest.mark.parametrize(
    "code",
    [
        "[size([m][0]), [m][0].size(), keys(m)]",
        "[m == {'a': 1, 'b': null}, [m] != [{'a': 1, 'b': null}], m in [{'a': 1, 'b': null}]]",
        "['b' in m, has(m.b), m.b, dig(m, ['b'])]",
        "m.map(k, k + '!')",
        "m.map(k, k != 'a', [k, m[k]])",
        "m.filter(k, k == 'a' ? false : true)",
        "[m.all(k, k in ['a', 'b']), m.exists(k, k > 'b'), m.exists_one(k, k != 'a')]",
        "[m, m].map(one, one.map(k, 1))",
        "[timestamp('2030-01-31T05:00:00Z')].map(t, t.getHours() + size(keys(m)))",
        "'%s and %s'.format([m, [{'inner': m}]])",
    ],
)
def test_an_expression_sees_only_the_keys(code):
    render = Template.bare(code).render
    assert render({"m": {"a": 1, Tagged("b", UNSET): None}}) == render({"m": {"a": 1, "b": None}})
