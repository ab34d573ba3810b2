import pytest

from stretto.compose.checks.schemas import schema_faults, value_faults
from stretto.compose.errors import InvalidInput
from stretto.compose.inputs import bind_inputs
from stretto.compose.parse import parse_workflow
from stretto.compose.typed import from_text


def flow(inputs=None, **rest):
    return parse_workflow({"inputs": inputs, "steps": [], **rest})


def test_defaults_fill_what_is_not_given():
    inputs = {"n": "integer", "a": {"default": [1]}, "b": {"type": "string", "default": None}}
    bound = bind_inputs(flow(inputs), {"n": 3.0, "b": None})
    assert (bound, type(bound["n"])) == ({"n": 3, "a": [1], "b": None}, int)


def test_every_bad_input_is_reported():
    tags = {"type": "array", "items": {"type": "string"}}
    declared = flow({"query": "string", "n": "number", "tags": tags})
    with pytest.raises(InvalidInput) as raised:
        bind_inputs(declared, {"qeury": "a", "n": True, "tags": ["a", 1]})
    assert str(raised.value).splitlines() == [
        "Unknown input 'qeury'. Did you mean 'query'?",
        "The input 'n' does not fit: expected a number, not true.",
        "The input 'tags' does not fit: at [1], 1 is not of type 'string'.",
        "The input 'query' is missing. "
        "Pass it (to a command, as `-i query=…`), or give it a default.",
    ]


@pytest.mark.parametrize(
    ("given", "words"),
    [({"notes": "a"}, "`append` needs a list"), ({"$a": 1}, "cannot name"), ([], "not a mapping")],
)
def test_undeclared_inputs_must_still_fit_the_state(given, words):
    with pytest.raises(InvalidInput, match=words):
        bind_inputs(flow(state={"notes": "append"}), given)


@pytest.mark.parametrize(("kind", "example"), [("array", '["a", "b"]'), ("object", '{"a": 1}')])
def test_text_for_a_list_or_a_mapping_is_shown_its_spelling(kind, example):
    with pytest.raises(InvalidInput) as raised:
        bind_inputs(flow({"cities": kind}), {"cities": "Paris,Rome"})
    assert f"Write it as JSON, such as {example}" in str(raised.value)


def test_a_reference_outside_the_schema_is_not_followed(write):
    outside = write('{"type": "integer"}', "schema.json").as_uri()
    with pytest.raises(InvalidInput, match="only references within it"):
        bind_inputs(flow({"a": {"$ref": outside}}), {"a": 1})


@pytest.mark.parametrize(
    ("declared", "text", "value"),
    [
        ("string", "123", "123"),
        ("integer", "123", 123),
        ("integer", "many", "many"),
        ("integer", " +007\n", 7),
        ("integer", "1_200", 1200),
        ("integer", "1e3", 1000),
        ("integer", "1,200", "1,200"),
        ("integer", "1.000", "1.000"),
        ("number", "1.000", 1),
        ("number", ".5", 0.5),
        ("number", "0,5", "0,5"),
        ("number", "inf", "inf"),
        ("boolean", "True", True),
        ("boolean", "No", False),
        ("array", '[1, "a"]', [1, "a"]),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"type": ["string", "null"]}, "12", "12"),
        (None, '{"a": null}', {"a": None}),
        (None, "007", "007"),
        (None, "NaN", "NaN"),
        (None, "1e999", "1e999"),
        (None, "", ""),
    ],
)
def test_a_typed_value_is_read_as_its_type(declared, text, value):
    schema = {"type": declared} if isinstance(declared, str) else declared or {}
    assert from_text(schema, text) == value


@pytest.mark.parametrize(
    ("declared", "value", "fix"),
    [("integer", "1,200", "such as 1200."), ("number", "0,5", "`.`"), ("string", 7, "in quotes")],
)
def test_a_misspelled_value_is_shown_the_spelling(declared, value, fix):
    with pytest.raises(InvalidInput, match=fix):
        bind_inputs(flow({"a": declared}), {"a": value})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^(\w+\s?)+$"}, "some words", "a" * 80 + "!"),
        ({"pattern": r"^(a|aa)+(?=b)c"}, 5, "a" * 200),
        ({"patternProperties": {r"^(\w+\s?)+$": {"type": "null"}}}, {"a" * 80 + "!": 1}, {"a": 1}),
        (
            {"patternProperties": {r"^(\w+\s?)+$": {}}, "additionalProperties": False},
            {"a": 1},
            {"a" * 80 + "!": 1},
        ),
        ({"uniqueItems": True}, [{"a": n} for n in range(50_000)], [{"a": [1]}, {"a": [1.0]}]),
        ({"uniqueItems": True}, [1, True, [0], [False], {}, []], [None, None]),
        ({"multipleOf": 0.5}, 1, 10**400),
        ({"additionalProperties": False}, {}, {str(n): n for n in range(10_000)}),
    ],
    ids=range(8),
)
def test_no_value_stalls_or_breaks_its_check(schema, good, bad):
    assert value_faults(schema, good) == []
    (fault,) = value_faults(schema, bad)
    assert len(fault) < 600


def test_a_value_of_none_of_a_union_s_types_is_told_them_and_shown_exactly():
    schema = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    assert value_faults(schema, " x") == ["expected a whole number or null, not the text ' x'"]


def test_an_odd_schema_is_a_fault():
    assert schema_faults({"pattern": "a{99999999999999999999}"})
    assert schema_faults({"$schema": "http://["})
    assert value_faults({"$ref": "#/const", "const": 5}, 1)
