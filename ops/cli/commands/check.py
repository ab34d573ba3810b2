"""The commands that only read a workflow's text: `check`, `draw` and `schema`."""

import json
from typing import TYPE_CHECKING

from stretto.compose.errors import InvalidWorkflow
from stretto.ops.cli import options, output

if TYPE_CHECKING:
    from stretto.compose.errors import Problem


def check(
    flow: options.Flow,
    skills: options.Skills = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """List every problem in a workflow, without running it."""
    from stretto.compose.check import prepare
    from stretto.ops.cli.project import catalog_if_any, settings_from

    catalog = catalog_if_any(settings_from(url, skills))

    def report(problems: "tuple[Problem, ...]") -> None:
        checked = catalog is not None
        output.write_json({"ok": not problems, "skills_checked": checked, "problems": problems})

    try:
        prepare(flow, catalog, base=None)
    except InvalidWorkflow as error:
        if as_json:
            report(error.problems)
        raise
    finally:
        if catalog is None:
            output.say("Skills and their arguments were not checked. Name their files with -s.")
    if as_json:
        report(())
    else:
        output.write(f"{flow}: no problems found.")


def draw(flow: options.Flow, skills: options.Skills = None) -> None:
    """Print a workflow as a Mermaid chart. With -s, it is checked against the skills first."""
    from stretto.compose import bundle
    from stretto.compose.check import prepare
    from stretto.compose.draw import draw as mermaid

    if skills:
        from stretto.ops.cli.project import catalog_of, settings_from

        loaded = prepare(flow, catalog_of(settings_from(None, skills)), base=None)
    else:
        loaded = bundle.load(flow, base=None)
    output.write(mermaid(loaded).rstrip("\n"))


def schema() -> None:
    """Print the JSON Schema of workflow files, for editors."""
    from stretto.compose.schema import workflow_schema

    output.write(json.dumps(workflow_schema(), indent=2))
