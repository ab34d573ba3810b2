"""The first release's own code, from git's history. Load it as a plugin.

Tests import it first, which pytest would warn of but for this word: PYTEST_DONT_REWRITE.

It runs on this environment's libraries. To test it as it was installed, set RELEASED_PYTHON to the
interpreter of an environment that has it.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.formats.upgrade import earlier_client
from tests.support.cluster import ROOT, Worker

COMMIT = "88778aca67decea7aaf5bff7d3bcc3280564977a"
CLI = ("-m", "stretto.ops.cli")


class Release:
    def __init__(self, root, python):
        self.root, self.python = root, python

    def spawn(self, cluster, *arguments, **variables):
        """A command that goes on until it is stopped, or the cluster is closed."""
        log = cluster.folder / f"worker-{len(cluster.workers)}.log"
        environment = self._environment(cluster) | variables
        process = Worker(
            [*CLI, *map(str, arguments)], cluster.folder, environment, log, self.python
        )
        cluster.workers.append(process)
        return process.ready()

    def run(self, cluster, *arguments):
        """Python, with these arguments. Returns the JSON that it prints."""
        command, environment = [self.python, *map(str, arguments)], self._environment(cluster)
        ended = subprocess.run(command, cwd=cluster.folder, env=environment, capture_output=True)
        assert ended.returncode == 0, ended.stderr.decode()
        return json.loads(ended.stdout or "null")

    def client(self, cluster, function, *arguments):
        """Call a function of `earlier_client.py`."""
        return self.run(cluster, "-P", earlier_client.__file__, function, *arguments)

    def _environment(self, cluster):
        return cluster.environment | {"PYTHONPATH": str(self.root)}


def _describe(root):
    """As installing it would. Or it would find this release's version and entry points."""
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    (folder := root / f"stretto-{project['version']}.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: stretto\nVersion: {project['version']}\n")
    packs = (f"{name} = {at}\n" for name, at in project["entry-points"]["stretto.packs"].items())
    (folder / "entry_points.txt").write_text("".join(["[stretto.packs]\n", *packs]))


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    root = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        cause = f"git lacks the first release, as a shallow clone does: {archive.stderr.decode()}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(cause)
    subprocess.run(["tar", "x"], cwd=root, input=archive.stdout, check=True)
    if installed := os.environ.get("RELEASED_PYTHON"):
        shutil.rmtree(root / "stretto")
    else:
        _describe(root)
    return Release(root, installed or sys.executable)
