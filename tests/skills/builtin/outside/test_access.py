"""What the three skills share: the operator's consent, and the line between data and syntax."""

import re
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import Field

from stretto import InvalidSettings, InvalidWorkflow, RunFailed, testing
from stretto.engine.settings import Settings
from tests.support.cluster import ROOT

PAGE = ROOT / "docs/how-to/use-http-shell-and-sql.md"


@pytest.fixture
def calls(server):
    """The least arguments of each."""
    return {"http": {"url": server.url}, "shell": {"command": ":"}, "sql": {"query": "SELECT 1"}}


@pytest.fixture
def enable(configure, server):
    def enable(**more):
        configure(
            http={"hosts": [server.host], **more},
            shell={"enabled": True, **more},
            sql={"default": {"path": "a.db", **more}},
        )

    return enable


def test_each_is_off_until_a_setting_turns_it_on(fail, calls, configure):
    configure(http={})
    settings = {"http": "`http.hosts`", "shell": "`shell.enabled`", "sql": "`sql.default.path`"}
    for skill, setting in settings.items():
        assert setting in fail(skill, **calls[skill]).message


def test_the_settings_can_ask_for_a_permission(call, fail, calls, enable):
    enable(requires="ops")
    for skill, args in calls.items():
        assert fail(skill, **args).kind == "permission"
        assert call(skill, permissions=["ops"], **args)


def test_only_listed_variables_are_given_out(fail, calls, enable, secret, monkeypatch):
    enable()
    for skill, args in calls.items():
        assert "Add it to the setting `secrets`" in fail(skill, secrets=["HOME"], **args).message
    assert "both" in fail("shell", command=":", secrets=["TOKEN"], values={"TOKEN": 1}).message
    monkeypatch.delenv("TOKEN")
    assert "no variable TOKEN" in fail("shell", command=":", secrets=["TOKEN"]).message


def problems(*steps, **options):
    with pytest.raises(InvalidWorkflow) as caught:
        testing.run({"steps": list(steps)}, {"x": 1, "command": "ls"}, **options)
    return caught.value.problems


def test_no_expression_is_taken_where_placeholders_are_filled():
    written = {
        "http": ["url", "secrets", "headers", "query", "body", "content_type"],
        "shell": ["command", "secrets", "env", "cwd"],
        "sql": ["query", "secrets"],
    }
    steps = [
        {"skill": skill, "with": {name: {"a": ["b ${x}"]} for name in (*names, "values")}}
        for skill, names in written.items()
    ]
    found = problems(*steps)
    assert sorted(re.findall(r"'(\w+)'", one.cause)[::-1] for one in found) == sorted(
        [skill, name] for skill, names in written.items() for name in names
    )
    assert all("`values`" in one.fix for one in found if "secrets" not in one.cause)


@pytest.mark.parametrize(
    "step",
    [
        {"skill": "shell"},
        {"route": "${command}", "router": "static", "default": "shell"},
        {"route": "go", "router": "static", "among": ["shell"], "with": {"command": "${x}"}},
    ],
)
def test_a_command_comes_from_neither_the_state_nor_a_request(step):
    [problem] = problems(step)
    assert "'command' of 'shell' must be written out" in problem.cause


def test_any_skill_can_mark_a_parameter():
    def grep(pattern: Annotated[str, Field(json_schema_extra={"x-literal": True})]):
        return pattern

    [problem] = problems({"skill": "grep", "with": {"pattern": "${x}"}}, skills={"grep": grep})
    assert problem.fix == "For a plain `${`, write `$${`."
    flow = {"steps": [{"skill": "grep", "with": {"pattern": "$${x}"}}]}
    assert testing.run(flow, skills={"grep": grep}) == "${x}"


def test_a_plan_is_held_to_the_rule_and_needs_approval(enable):
    def run(command, answer):
        flow = {"steps": [{"id": "it", "plan": "planner", "among": ["shell"]}]}
        plan = [{"skill": "shell", "with": {"command": command}}]
        return testing.run(flow, {"x": "touch made"}, {"planner": plan}, {"it": answer})

    enable()
    with pytest.raises(RunFailed, match="written out"):
        run("${x}", "approve")
    with pytest.raises(RunFailed, match="rejected"):
        run("touch made", "reject")
    assert not Path("made").exists()
    run("touch made", "approve")
    assert Path("made").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"http": {"hosts": ["https://a.test/"]}}, "no scheme"),
        ({"http": {"hosts": ["*"]}}, "write a host"),
        ({"shell": {"program": "python"}}, "shell.program"),
        ({"sql": {"shop": {}}}, "either url_env"),
        ({"sql": {"shop": {"url_env": "postgresql://ada:hush@a.test"}}}, "sql.shop.url_env"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InvalidSettings, match=cause) as caught:
        Settings.load(**settings)
    assert "hush" not in str(caught.value)


def test_the_manuals_workflow_runs(server, configure, monkeypatch, call):
    text = re.findall(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[0]
    Path("flow.yaml").write_text(text)
    configure(secrets=["SHOP_TOKEN"], variables=["SHOP_URL"], shell={"enabled": True})
    configure(sql={"default": {"path": "shop.db"}})
    monkeypatch.setenv("SHOP_TOKEN", "hush")
    monkeypatch.setenv("SHOP_URL", server.url)
    call("sql", query="CREATE TABLE orders (id, customer)")
    server.reply(200, {"customer": "O'Neil"})
    assert testing.run("flow.yaml", {"order": "a 1"}) == "O'NEIL\n"
    assert server.last.path == "/orders/a%201"
    assert call("sql", query="SELECT * FROM orders")["rows"] == [
        {"id": "a 1", "customer": "O'Neil"}
    ]
