"""The README's code works as it is shown."""

import re
import shlex
from contextlib import closing

import pytest

from tests.docs.pages import FOLLOWED, blocks, text
from tests.ops.command import Shell


@pytest.mark.heavy
def test_the_first_workflow_prints_what_is_promised(tmp_path):
    command, promised = re.search(r"(?m)^stretto (run .*)# prints (.*)", text("README.md")).groups()

    with closing(Shell(tmp_path)) as stretto:
        stretto.hide_redis()  # The README asks for no server.
        stretto.write("words.py", blocks("README.md", "python")[0])

        assert stretto(*shlex.split(command)).out == f"{promised}\n"


def test_the_lines_for_celery_and_for_agents_are_from_pages_that_are_followed():
    _, *python = blocks("README.md", "python")
    lines = [*python, blocks("README.md", "sh")[-1]]

    assert len(lines) == 3
    assert [one for one in lines if not any(one in text(page) for page in FOLLOWED)] == []
