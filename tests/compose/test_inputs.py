import pytest

from stretto.compose.checks.schemas import schema_faults, value_faults
from stretto.compose.errors import InvalidInput
from stretto.compose.inputs import bind_inputs, read_input, read_inputs_file
from stretto.compose.parse import parse_workflow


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
        "The input 'query' is missing. Pass it, as in `-i query=…`, or give it a default.",
    ]


@pytest.mark.parametrize(
    ("given", "words"),
    [({"notes": "a"}, "`append` needs a list"), ({"$a": 1}, "cannot name"), ([], "not a mapping")],
)
def test_undeclared_inputs_must_still_fit_the_state(given, words):
    with pytest.raises(InvalidInput, match=words):
        bind_inputs(flow(state={"notes": "append"}), given)


def test_a_reference_outside_the_schema_is_not_followed(write):
    outside = write('{"type": "integer"}', "schema.json").as_uri()
    with pytest.raises(InvalidInput, match="only references within it"):
        bind_inputs(flow({"a": {"$ref": outside}}), {"a": 1})


@pytest.mark.parametrize(
    ("declared", "text", "value"),
    [
        ("string", "123", "123"),
        ("string", "@@home", "@home"),
        ("integer", "123", 123),
        ("integer", "many", "many"),
        ("boolean", "True", True),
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
def test_a_command_line_value_is_read_as_its_type(declared, text, value):
    assert read_input(flow(declared and {"a": declared}), "a", text) == value


def test_a_value_may_come_from_a_file(write):
    declared = flow({"text": "string", "items": "array"})
    path = write("- é\r\n- 2\r\n".encode("utf-16"), "data.yaml")
    assert read_input(declared, "text", f"@{path}") == "- é\n- 2\n"
    assert read_input(declared, "items", f"@{path}") == ["é", 2]
    with pytest.raises(InvalidInput, match="No such file"):
        read_input(declared, "text", f"@{path}.gone")


def test_an_inputs_file_is_a_mapping(write):
    assert read_inputs_file(write("day: 2030-01-01\nn: 1")) == {"day": "2030-01-01", "n": 1}
    assert read_inputs_file(write('{"n": 1}', "inputs.json")) == {"n": 1}
    with pytest.raises(InvalidInput, match="a list, not a mapping"):
        read_inputs_file(write("[1]"))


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


def test_an_odd_schema_is_a_fault():
    assert schema_faults({"pattern": "a{99999999999999999999}"})
    assert schema_faults({"$schema": "http://["})
    assert value_faults({"$ref": "#/const", "const": 5}, 1)
