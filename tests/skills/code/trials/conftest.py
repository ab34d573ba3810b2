import pytest

from stretto.skills.code.tools import sandbox


@pytest.fixture(autouse=True)
def with_or_without_bubblewrap(monkeypatch):
    monkeypatch.setenv(sandbox.OPT_IN, "1")
