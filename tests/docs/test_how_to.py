"""How-to pages work when they are followed, with real workers.

A block that opens with `# NAME.py` is that file. The other Python is one script, in which the
comment after a `print` is what it prints. A command that names a RUN is only an illustration.
"""

import json
import re
import shlex
import subprocess
import sys
from contextlib import closing

import pytest

from tests.docs.pages import FOLLOWED, blocks
from tests.support.billing import DONE, BillingProvider

pytestmark = pytest.mark.heavy

AGENT = "docs/how-to/run-an-agent.md"

USE_THE_GRAPH = """
steps = {"graph": "refund_agent", "with": {"messages": [["user", "Refund order 7."]]}}
print(stretto.testing.run({"steps": steps})["messages"][-2]["content"])
"""


def follow(page, cluster, then=""):
    """Give what the page says that its script prints, and what it did print."""

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=cluster.folder, env=cluster.environment)

    script = ""
    for block in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", block):
            (cluster.folder / name[1]).write_text(block, "utf-8")
        else:
            script += block
    for line in re.findall(r"^stretto (?!.*RUN)(.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        command = ["-m", "stretto.ops.cli", *shlex.split(line, comments=True)]
        if line.startswith("worker"):
            cluster.spawn(*command).ready()
        else:
            python(*command)
    (cluster.folder / "script.py").write_text(script + then, "utf-8")
    promised = re.findall(r"^ *print\(.*\)  # (.*)", script, re.MULTILINE)
    return promised, python("script.py").decode().splitlines()


@pytest.mark.parametrize("page", [page for page in FOLLOWED if page != AGENT])
def test_a_page_prints_what_it_says(page, new_cluster):
    promised, printed = follow(page, new_cluster())
    assert promised and printed == promised


def test_the_agents_use_their_tools_and_cost_what_is_billed(new_cluster):
    def call_the_tool_once(body):
        provider.tool = body["tools"][0]["function"]["name"]
        [parameter] = body["tools"][0]["function"]["parameters"]["properties"]
        return None if body["messages"][-1]["role"] == "tool" else {parameter: 7}

    cluster = new_cluster()
    with closing(BillingProvider()) as provider:
        provider.choose_call = call_the_tool_once
        cluster.environment |= {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "k"}
        _, (answered, refunded) = follow(AGENT, cluster, USE_THE_GRAPH)
    answer, _, usd = answered.rpartition(" ")
    (_, _, first), (last_request, _, second) = provider.bill[:2]
    assert "It is in the van." in json.dumps(last_request)
    assert (answer, float(usd)) == (DONE, pytest.approx(first + second, abs=1e-8))
    assert refunded == "Order 7 is refunded."
