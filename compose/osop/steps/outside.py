"""Nodes that make a request, run a command or query a database."""

import re
import shlex
from typing import Any

from stretto.compose.expressions.escaping import escape
from stretto.compose.osop.model import OsopNode
from stretto.compose.osop.names import EvaluationPoint, NameResolver
from stretto.compose.osop.steps import calls, kinds
from stretto.compose.osop.templates import PlaceholderCollector

_AUTHORIZATION = {
    "bearer": "Bearer",
    "bearer_token": "Bearer",
    "oauth2": "Bearer",
    "basic": "Basic",
}
_CREDENTIALS = r"""(?i)(?<=://)[^/]*@|\?.*|\b(?:password|pwd)\s*=\s*(?:'[^']*'|[^\s;]*)"""


def _step(skill: str, collector: PlaceholderCollector, **arguments: Any) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if value not in (None, "", {}, [])}
    return {"skill": skill, "with": given | collector.arguments}


def http(node: OsopNode, names: NameResolver, at: EvaluationPoint) -> dict[str, Any]:
    collector, method = PlaceholderCollector(names, at), node.text("method").upper() or "GET"
    body = collector.body(node.setting("body", "body_template"))
    if body is None and method in ("POST", "PUT", "PATCH"):
        body = {name: collector.value(name, code) for name, code in calls.inputs(names, at).items()}
    if isinstance(body, dict) and re.match(r"\s*(query|mutation|\{\s)", str(body.get("query"))):
        collector.refuse_as_code(str(body["query"]), "Pass it in GraphQL's `variables`.")
    headers = collector.fill(node.setting("headers") or {})
    if isinstance(headers, dict):
        headers = _authorized(_idempotent(node, collector) | headers, node, collector)
    if kinds.address(node).lower().startswith("https://"):
        node.fields.inner("security").get("require_ssl")
    return _step(
        "http",
        collector,
        url=collector.url(kinds.address(node)),
        method=method,
        headers=headers,
        query=collector.fill(node.setting("query_params", "params", "query")),
        body=body,
        content_type=escape(node.text("content_type")),
        expect=node.setting("expected_status"),
    )


def _idempotent(node: OsopNode, collector: PlaceholderCollector) -> dict[str, str]:
    """The header for a `key` such as `run_id + order_id`. Without one, `http` sends the step's."""
    written = node.fields.data.get("idempotency")
    if written is not True and not (isinstance(written, dict) and written.get("enabled")):
        return {}
    key = str(written.get("key") or "") if isinstance(written, dict) else ""
    parts = [part.strip() for part in key.split("+")]
    if all(re.fullmatch(r"[^\W\d][\w.-]*", part) for part in parts):
        key = ":".join(f"${{{'metadata.run_id' if one == 'run_id' else one}}}" for one in parts)
    elif key and "{" not in key:
        return {}  # It stays unread, and so is refused.
    node.fields.get("idempotency")
    return {"Idempotency-Key": collector.fill(key)} if key else {}


def _authorized(
    headers: dict[str, Any], node: OsopNode, collector: PlaceholderCollector
) -> dict[str, Any]:
    security = node.fields.inner("security")
    scheme = _AUTHORIZATION.get(str(security.data.get("auth")).lower())
    if not (scheme and security.data.get("secret_ref")):
        return headers
    security.get("auth")
    name = security.text("secret_ref")
    if "authorization" in map(str.lower, headers):
        return headers
    return headers | {"Authorization": f"{scheme} {collector.secret(name)}"}


def shell(node: OsopNode, names: NameResolver, at: EvaluationPoint) -> dict[str, Any]:
    collector, command = PlaceholderCollector(names, at), node.setting("command")
    env: dict[str, Any] = {}
    for key in ("environment", "env"):
        if isinstance(node.having(key).data.get(key), dict):
            env |= node.setting(key)
    for name in node.fields.inner("security").items("secrets", "credentials"):
        if re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(name)):
            collector.secret(name)
    text = shlex.join(map(str, command)) if isinstance(command, list) else node.text("command")
    if re.match(r"\s*(docker|podman)\s", text):
        node.text("image")  # It names what the command handles, and not where the command runs.
    if node.having("shell").data.get("shell") in ("sh", "/bin/sh", True):
        node.text("shell")
    return _step(
        "shell",
        collector,
        command=collector.command(text, list(env)),
        env=collector.fill(env),
        cwd=collector.fill(node.text("working_directory", "working_dir", "cwd")),
        success_codes=node.setting("success_codes"),
    )


def sql(node: OsopNode, names: NameResolver, at: EvaluationPoint) -> dict[str, Any]:
    collector = PlaceholderCollector(names, at)
    # The file's address is only a name for the settings to map, and its password is not kept.
    connection = re.sub(_CREDENTIALS, "", node.text("connection")).strip()
    node.text("engine")
    return _step(
        "sql", collector, query=collector.fill(node.text("query")), connection=escape(connection)
    )
