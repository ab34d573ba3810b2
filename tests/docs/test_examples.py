"""The manual's Python runs, its settings load, and its workflows pass their checks."""

import inspect
import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from stretto.compose.catalog import Catalog
from stretto.compose.check import prepare
from stretto.engine.errors import RunNotFound
from stretto.engine.settings import Settings
from stretto.skills.declare import declarations
from stretto.skills.loading import load_packs
from stretto.skills.skill import Skill
from tests.docs import imagined
from tests.docs.pages import FOLLOWED, PAGES, blocks
from tests.support.cluster import ROOT, clean_environment
from tests.support.waiting import wait_for

#: The README and the tutorial are followed in test_readme.py and test_tutorial.py, and the code
#: pack's files are of kinds that tests/skills/code/ loads.
REFERENCE = [
    page for page in PAGES if not page.startswith(("README", "docs/tutorial", "docs/code"))
]

#: What a workflow that declares no inputs may take for granted.
INPUTS = ["amount", "branch", "customer", "page", "pages", "question", "request", "score", "text"]


def with_blocks(language):
    return [page for page in REFERENCE if blocks(page, language)]


def run_python(page, folder, last_line, **environment):
    """A page's blocks are one program, in a process of its own since they declare skills."""
    (folder / "page.py").write_text("\n".join([*blocks(page, "python"), last_line]), "utf-8")
    command = [sys.executable, "page.py"]
    environment = clean_environment(STRETTO_EMBED_MODEL="none", **environment)  # No download.
    return subprocess.check_output(command, cwd=folder, env=environment)


@pytest.mark.heavy
@pytest.mark.parametrize("page", [one for one in with_blocks("python") if one not in FOLLOWED])
def test_the_python_runs(page, tmp_path):
    shutil.copytree(ROOT / "examples/hello", tmp_path, dirs_exist_ok=True)
    run_python(page, tmp_path, "[f() for name, f in [*globals().items()] if name[:5] == 'test_']")


@pytest.mark.parametrize("page", with_blocks("toml"))
def test_the_settings_load(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "toml"):
        if block.startswith("# pyproject.toml"):
            assert tomllib.loads(block)["project"]["entry-points"]["stretto.packs"]
        else:
            (tmp_path / "stretto.toml").write_text(block, "utf-8")
            assert Settings.load().model_fields_set


@pytest.fixture(scope="module")
def catalog():
    load_packs()
    declared = [one.value for one in declarations() if one.module.startswith("stretto.")]
    shown = [
        Skill(function, {}) for _, function in inspect.getmembers(imagined, inspect.isfunction)
    ]
    return Catalog({one.name: one.info for one in declared + shown if isinstance(one, Skill)})


@pytest.mark.parametrize("page", with_blocks("yaml"))
def test_the_workflows_pass_their_checks(page, catalog, tmp_path):
    for block in blocks(page, "yaml"):
        (flow := tmp_path / "flow.yaml").write_text(block, "utf-8")
        assert not prepare(flow, catalog, base=None, given=INPUTS).warnings


def test_the_json_is_json():
    assert [json.loads(block) for page in REFERENCE for block in blocks(page, "json")]


@pytest.mark.heavy
def test_a_celery_app_starts_a_run_as_shown(new_cluster):
    cluster = new_cluster()
    cluster.start("default")
    cluster.client.deploy({"name": "billing", "steps": {"set": {"billed": "${month}"}}})
    last_line = "print(start_billing(3), end='')"
    key = run_python(
        "docs/reference/celery.md", cluster.folder, last_line, CELERY_BROKER_URL=cluster.url
    )

    def find():
        try:
            return cluster.client.get(key=key.decode(), tenant="acme")
        except RunNotFound:
            return None

    assert wait_for(find, "the run").result(60) == {"billed": 3}
