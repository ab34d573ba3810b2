from textwrap import dedent

import pytest

from stretto.compose.catalog import Catalog, SkillInfo
from stretto.compose.check import prepare
from stretto.compose.errors import InvalidWorkflow


def _skill(name, required=(), optional=(), **options):
    parameters = {
        "properties": {parameter: {} for parameter in (*required, *optional)},
        "required": list(required),
        "additionalProperties": False,
    }
    return SkillInfo(name, parameters=parameters, **options)


@pytest.fixture
def catalog():
    skills = [
        _skill("ping"),
        _skill("pong"),
        _skill("summarize", ["document"], ["sentences"]),
        _skill("report", ["error"]),
        _skill("number", ["item", "index"]),
        _skill("enrich", updates=True),
        _skill("planner", ["state", "error"]),
    ]
    return Catalog({skill.name: skill for skill in skills}, frozenset({"longest"}))


@pytest.fixture
def write(tmp_path):
    def write(text, name="flow.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    return write


@pytest.fixture
def problems(catalog, write):
    """The problems of a workflow, given as YAML or as data, when it is run without inputs."""

    def problems(source, given=(), catalog=catalog):
        source = write(source) if isinstance(source, str | bytes) else source
        try:
            prepare(source, catalog, base=None, given=given)
        except InvalidWorkflow as error:
            return list(error.problems)
        return []

    return problems
