"""The commands of the pages on running a service work, against `stretto up` in examples/hello."""

import json
import os
import re
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.docs.pages import blocks
from tests.ops.command import Shell
from tests.support.cluster import ROOT
from tests.support.servers import free_port, require, require_redis

pytestmark = pytest.mark.heavy

#: These would go on until they are stopped.
SERVERS = re.compile(r"^.*stretto (up|flower)\b.*", re.MULTILINE)


class Reader:
    """Types into bash, and says yes to whatever is asked."""

    def __init__(self, shell):
        self.shell, self.port = shell, free_port()

    def types(self, script):
        script = script.replace("127.0.0.1:8000", f"127.0.0.1:{self.port}")
        return self.shell("-c", f"set -e -o pipefail; exec < <(yes)\n{script}").out

    def follows(self, page):
        return self.types(SERVERS.sub("", "".join(blocks(f"docs/{page}.md", "sh"))))


@pytest.fixture
def reader(tmp_path):
    folders = [Path(sys.executable).parent, Path(require_redis()).parent, os.environ["PATH"]]
    with closing(Shell(tmp_path, ["bash"], PATH=os.pathsep.join(map(str, folders)))) as shell:
        for file in (ROOT / "examples/hello").glob("*.*"):
            shutil.copy(file, shell.folder)
        reader = Reader(shell)
        up = f"exec stretto up -s skills.py --port {reader.port} --flower-port {free_port()}"
        shell.start("-c", up).wait_to_say("Stretto is up")
        yield reader


def test_a_run_is_submitted_over_http(reader):
    for program in ("curl", "jq"):
        require(program, shutil.which(program))
    output, signalled = reader.follows("how-to/submit-over-http").splitlines()
    assert f"# {output}\n" in blocks("docs/how-to/submit-over-http.md", "sh")[0]
    assert json.loads(signalled)["status"] == "succeeded"

    reader.types("stretto keys revoke shop")
    reader.follows("how-to/manage-api-keys")
    keys = json.loads(reader.types("stretto keys list --json"))
    assert [bool(key["revoked_at"]) for key in keys] == [True, True]


def test_a_customers_run_is_found_audited_and_erased(reader):
    assert "order-1042" in reader.follows("how-to/find-runs")
    reader.follows("reference/audit")
    assert (reader.shell.folder / "monday.html").exists()
    reader.follows("how-to/erase-a-customer")
    assert json.loads(reader.types("stretto runs --json")) == []


def test_a_workflow_is_debugged_and_its_service_checked_and_scaled(reader):
    assert '"hello": 1' in reader.follows("how-to/debug-a-workflow")
    assert "two sentences" in reader.follows("how-to/check-golden-cases")
    assert re.search(r"^ok +workers$", reader.follows("how-to/monitor-a-service"), re.MULTILINE)
    assert "2 to 16" in reader.follows("how-to/scale-workers")
