import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.ops.command import Shell
from tests.support.servers import RedisServer, require_redis


def _shell(root, **env):
    shell = Shell(root, **env)
    shutil.copy(Path(__file__).with_name("user_skills.py"), shell.folder / "skills.py")
    return closing(shell)


@pytest.fixture
def stretto(tmp_path):
    """In a new folder that has a `skills.py`, with no URL."""
    with _shell(tmp_path) as shell:
        yield shell


@pytest.fixture
def real_redis():
    require_redis()


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """Shared: STRETTO_URL is set, and the pool `default` has a worker, but `gpu` has none."""
    with (
        closing(RedisServer(tmp_path_factory.mktemp("redis"))) as server,
        _shell(tmp_path_factory.mktemp("served"), STRETTO_URL=server.url) as shell,
    ):
        shell.start("worker", "-s", "skills.py", "--pool", "default").wait_to_say("ready")
        yield shell
