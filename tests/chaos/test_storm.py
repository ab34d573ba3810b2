import shutil
import subprocess
import sys

import pytest

from tests.chaos.backlog import drain_backlog
from tests.chaos.storm.network import PATH, isolated
from tests.support.cluster import ROOT, clean_environment
from tests.support.postgres import require_postgres
from tests.support.servers import require, require_redis

pytestmark = pytest.mark.heavy


def assert_passes(*arguments):
    require("iproute2", shutil.which("tc", path=PATH))
    command = isolated(sys.executable, "-m", *arguments)
    assert subprocess.run(command, cwd=ROOT, env=clean_environment()).returncode == 0


def test_the_network_drops_and_delays_packets():
    assert_passes("tests.chaos.check_network")


@pytest.mark.timeout(900)
def test_no_run_is_lost_hung_wrong_or_over_budget_through_every_fault():
    require_redis()
    require_postgres()
    assert_passes("tests.chaos.command", "--runs=300", "--backlog=0", "--seed=1")


def test_a_backlog_causes_no_repairs(new_cluster):
    assert drain_backlog(new_cluster(), 3000) == 0
