import subprocess
import sys

import pytest

import stretto


def test_every_public_name_is_there_and_no_other():
    assert all(getattr(stretto, name) for name in stretto.__all__)
    assert sorted(" ".join(stretto._HOMES.values()).split()) == sorted(stretto.__all__)
    with pytest.raises(AttributeError):
        stretto.Ledger  # noqa: B018


@pytest.mark.parametrize(
    ("name", "unwanted"),
    [
        ("__all__", {"pydantic", "celery", "redis"}),
        ("skill", {"celery", "redis"}),
        ("Client", {"sqlmodel"}),
    ],
)
def test_a_name_imports_only_what_it_needs(name, unwanted):
    program = f"import sys, stretto; stretto.{name}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not unwanted & set(loaded)
