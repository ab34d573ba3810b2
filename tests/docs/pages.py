"""Reads the README and the manual. A page is named by its path in the repository."""

import re
import runpy

from tests.support.cluster import ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def text(page):
    return (ROOT / page).read_text("utf-8")


def prose(page):
    return _BLOCK.sub("", text(page))


def all_blocks(page):
    """Each fenced block, as its language and its content."""
    return _BLOCK.findall(text(page))


def blocks(page, *languages):
    return [content for language, content in all_blocks(page) if language in languages]


def defined_on(page, folder):
    """The names that a page's Python defines, when it is run in this process."""
    (file := folder / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    return runpy.run_path(str(file))


#: The pages that test_how_to.py follows, with real workers.
FOLLOWED = [
    "docs/how-to/ask-a-person.md",
    "docs/how-to/retry-a-run.md",
    "docs/how-to/run-an-agent.md",
    "docs/how-to/run-celery-canvases.md",
    "docs/how-to/run-on-a-schedule.md",
    "docs/how-to/start-a-run.md",
    "docs/how-to/wait-for-a-webhook.md",
]
