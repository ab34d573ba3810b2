"""`-i` and `--inputs`, as people type and save them."""

import json
from datetime import date
from decimal import Decimal

import pytest

from stretto import InvalidInput, testing, workflow
from stretto.ops.cli.inputs import as_typed, read_assigned
from stretto.ops.cli.request import RunArguments
from stretto.skills.workflows.declared import declaration_of

TYPES = {"text": "string", "n": "integer", "rate": "number", "loud": "boolean", "items": "array"}
CLEAN = {"text": "Zoë", "n": 1200, "rate": 0.5, "loud": True}
YAML = "text: Zoë\nn: 1200\nrate: 0.5\nloud: true\n"


@pytest.fixture
def read(tmp_path):
    def read(*assignments, file=None):
        request = RunArguments(tmp_path / "flow.yaml", assignments, file)
        return request.inputs(lambda _: {name: {"type": kind} for name, kind in TYPES.items()})

    return read


@pytest.fixture
def save(tmp_path):
    def save(text, name="inputs.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
        return tmp_path / name

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", YAML),
        ("a.yaml", f"```yaml\n{YAML}```"),
        ("a.yaml", "text: Zoë\nn: 1_200\nrate: '.5'\nloud: yes"),
        ("a.json", json.dumps({name: str(value) for name, value in CLEAN.items()})),
    ],
)
def test_a_file_saved_another_way_gives_the_clean_values(read, save, name, text, encoding):
    assert read(file=save(text, name, encoding)) == CLEAN


@pytest.mark.parametrize(("name", "text"), [("a.yaml", YAML), ("a.json", json.dumps(CLEAN))])
def test_a_title_is_passed_over_with_a_warning(read, save, caplog, name, text):
    path = save(f"Inputs for March\n\n{text}", name)
    assert read(file=path) == CLEAN
    assert caplog.messages == [f"{path}:1: This looks like a title, and is ignored. Remove it."]


def test_text_stays_text_and_a_flag_overrides_the_file(read, save):
    path = save("text: '12'\nother: '12'\nday: 2030-01-01\nn: 1")
    assert read("n=2", file=path) == {"text": "12", "other": "12", "day": "2030-01-01", "n": 2}


def test_a_value_may_come_from_a_file(read, save):
    path = save("Items\n- é\n- 2\n", encoding="utf-16")
    assert read(f"text=@{path}", f"items=@{path}", "other=@@home") == {
        "text": "Items\n- é\n- 2\n",
        "items": ["é", 2],
        "other": "@home",
    }


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("[1]", "utf-8", "a list, not a mapping"),
        ("n=1\ntext=a", "utf-8", "`name: value`"),
        (YAML, "cp1252", "inputs.yaml:1: .*Save the file as UTF-8"),
    ],
)
def test_a_file_that_is_not_understood_is_refused(read, save, text, encoding, message):
    with pytest.raises(InvalidInput, match=message):
        read(file=save(text, encoding=encoding))


@pytest.mark.parametrize("name", ["inputs.csv", "INPUTS.TSV", "inputs.xlsx"])
def test_a_table_is_refused_as_one(read, tmp_path, name):
    # To YAML, this row would be a mapping.
    (tmp_path / name).write_text("text,Note: hello\n")
    with pytest.raises(InvalidInput, match="reads JSON or YAML, not a table"):
        read(file=tmp_path / name)


def test_a_missing_file_is_named(read, tmp_path):
    with pytest.raises(InvalidInput, match=r"gone.txt: .*No such file"):
        read(f"text=@{tmp_path}/gone.txt")
    with pytest.raises(InvalidInput, match="write `-i`"):
        read(file=tmp_path / "n=1")


def run_invoice(**texts):
    @workflow
    async def invoice(total: Decimal, tip: Decimal | None = None, due: date | None = None):
        return [str(total), str(tip)]

    schemas = as_typed(declaration_of(invoice).definition["inputs"])
    return testing.run(invoice, read_assigned(texts, schemas))


@pytest.mark.parametrize("text", ["19.90", "1.000", "-12345678901234567.10", "7"])
def test_a_decimal_keeps_the_digits_that_were_typed(text):
    assert run_invoice(total=text, tip=text) == [text, text]
    assert run_invoice(total=text, tip="null") == [text, "None"]


@pytest.mark.parametrize(
    ("texts", "example"),
    [({"total": "1.200,50"}, "1200.50"), ({"total": "1", "due": "15/03/2024"}, "2024-03-15")],
)
def test_a_number_or_a_date_in_a_local_form_is_refused_with_an_example(texts, example):
    with pytest.raises(InvalidInput, match=example):
        run_invoice(**texts)
