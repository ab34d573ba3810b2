import pytest

from stretto.compose.conforming import conform
from stretto.compose.placeholders import placeholder
from stretto.compose.references import referenced

WHOLE = {"type": "integer"}
ROOT = {
    "$id": "urn:example:order",
    "$defs": {"plain": WHOLE, "a/b c": WHOLE, "either": {"anyOf": [WHOLE]}, "any": True},
    "definitions": {"older": WHOLE},
}


@pytest.mark.parametrize(
    "reference",
    ["#/$defs/plain", "#/$defs/a~1b%20c", "#/$defs/either/anyOf/0", "#/definitions/older"],
)
def test_every_form_of_pointer_is_followed(reference):
    schema = {**ROOT, "$ref": reference}

    assert referenced(ROOT, reference) is WHOLE
    assert type(conform(schema, 3.0)) is int
    assert type(placeholder(schema, "count")) is int


def test_a_schema_can_refer_to_itself():
    assert referenced(ROOT, "#") is ROOT


@pytest.mark.parametrize(
    "reference",
    ["#/$defs/absent", "#/$defs/any/x", "#/$defs/either/anyOf/x", "#anchor", "urn:example:other"],
)
def test_a_reference_that_leads_to_no_part_gives_none(reference):
    assert referenced(ROOT, reference) is None
