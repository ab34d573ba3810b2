import re
import subprocess
import sys

from stretto.skills.declare import declarations
from tests.support.cluster import clean_environment

SKILLS = [
    one.value.info
    for one in declarations()
    if one.kind == "skill" and re.match(r"stretto\.skills\.builtin\.(?!mcp|osop)", one.module)
]


def test_each_tells_routers_and_planners_what_it_is_for():
    for skill in SKILLS:
        assert skill.description.startswith("Use when")
        assert len(skill.examples) >= 5
        assert skill.side_effect and skill.risk


def test_building_their_catalog_imports_nothing_heavy():
    script = (
        "import sys; from stretto.skills.loading import load; "
        "load(['stretto.skills.builtin']).catalog; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], env=clean_environment())
    heavy = {"anthropic", "httpx", "jinja2", "mcp", "openai", "pydantic_monty", "sqlite3"}
    assert not heavy & set(loaded.decode().split())
