from contextlib import closing

import pytest

from tests.engine.archive.erasure.rig import Rig


@pytest.fixture
def rig(redis_url, tmp_path, history_url):
    settings = {"history_url": history_url, "blob_url": str(tmp_path / "blobs")}
    with closing(Rig(redis_url, tmp_path, **settings)) as made:
        yield made


@pytest.fixture
def plain_rig(redis_url, tmp_path):
    """On SQLite, with large values in Redis."""
    with closing(Rig(redis_url, tmp_path)) as made:
        yield made
