"""Refuses what would run, but may well not mean what its author did.

Unlike other problems, these are raised only while there is an author to settle them. A workflow
that is already deployed goes on as it was accepted.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from stretto.compose.checks.scope import Loss, NameScope
from stretto.compose.documents.document import Document
from stretto.compose.expressions import Template
from stretto.compose.expressions.references import References, possible_keys
from stretto.compose.expressions.scanner import codes_in, tokenize
from stretto.compose.expressions.template import KEEP_DEFAULT
from stretto.compose.hints import shorten
from stretto.compose.nodes import Node, Route, Where

#: What the names that no author chose stand for.
_BUILT_IN = {
    "run": "this run",
    "state": "the whole state",
    "error": "the failure",
    "index": "the loop's own",
}


@dataclass(frozen=True)
class AmbiguityChecker:
    document: Document
    #: The only state keys to check. None checks the whole workflow.
    keys: Collection[str] | None = None
    #: Whether the steps were made from OSOP, so that the author chose only skills and inputs.
    translated: bool = False

    def default(self, step: Node, owner: str, name: str, schema: Any, scope: NameScope) -> None:
        """An argument that is left to its default, although something here has its name."""
        if not (self._concerns(name) and (scope.has_key(name) or scope.binds(name))):
            return
        default = _yaml(schema["default"]) if _has_default(schema) else "…"
        if isinstance(step, Route):  # A value would go to every skill that it may pick.
            default = f'"{KEEP_DEFAULT}"'
        cause = f"{owner} would use its default for {name!r}, not the {name!r} that is here."
        value = name if is_variable(name) and name not in ("state", "run") else f"state[{name!r}]"
        fix = (
            f'Say which: `with: {{{name}: "${{{value}}}"}}` passes it, and '
            f"`with: {{{name}: {default}}}` keeps the default."
        )
        if self.translated:
            fix = "List it in the node's `inputs`, or give a value in its `arguments`."
        self.document.report(step.where, cause, fix)

    def template(
        self, template: Template, where: Where, scope: NameScope, writes: Collection[str] = ()
    ) -> None:
        """`writes` has the keys of the `set` or the `outputs` that it is part of."""
        if self.translated or template.constant:
            return
        self.spelling(template, where, scope)
        # Whoever keeps the failure under the key `error` means the failure.
        self.hidden(template, where, scope, meant={"error"}.intersection(writes))
        through_state = template.state_keys or frozenset()
        for name in sorted(template.names - template.type_names - through_state):
            if name not in ("state", "run") and scope.may_have(name) and not scope.binds(name):
                self._key(name, where, scope)
        for key in sorted(through_state):
            self._key(key, where, scope)
        if template.state_keys is None:
            self._whole_state(where, scope)

    def write(self, key: str, template: Template, where: Where, reducer: str | None) -> None:
        """A write that holds the key's value, to which the reducer would add it again."""
        sums = reducer in ("add", "append", "extend") and template.reads(key)
        if sums and _uses_whole(template, key) and self.keys is None and not self.translated:
            cause = f"This reads {key!r}, and `{reducer}` then adds the result to {key!r} again."
            fix = "Write only what is to be added. If that depends on it, `set` another key first."
            self.document.report(where, cause, fix)

    def spelling(self, template: Template, where: Where, scope: NameScope) -> None:
        """A key such as `page-1`, which CEL reads as a sum."""
        for key in () if template.constant else dict.fromkeys(possible_keys(template.source)):
            if scope.has_key(key) and self._concerns(key):
                cause = f"`{key}` is worked out as an expression, although a key has that name."
                fix = f"For the key, write state[{key!r}]. Otherwise, put spaces in it."
                self.document.report(where, cause, fix)

    def hidden(
        self, template: Template, where: Where, scope: NameScope, meant: Collection[str] = ()
    ) -> None:
        """Bare names that hide a key or an item. To read `state.x` too is to know of both."""
        for name in sorted(template.names - template.type_names - {*meant}):
            if name in ("state", "run") and scope.has_item(name):
                self._hidden_item(name, where)
            elif name == "state" or name in (template.state_keys or ()):
                continue
            elif name == "run" and scope.has_key(name):
                self._hidden_key(name, where)
            elif scope.binds(name):
                self.name(name, where, scope)

    def name(self, name: str, where: Where, scope: NameScope) -> None:
        """A bare name, in an expression or as an argument that is filled by name."""
        if not scope.binds(name):
            self._key(name, where, scope)
        elif scope.has_item(name) and (name == "index" or _is_failure(name, scope)):
            self._hidden_item(name, where)
        elif _hides_key(name, scope):
            self._hidden_key(name, where)

    def _hidden_key(self, name: str, where: Where) -> None:
        if self._concerns(name) and not self.translated:
            what = _BUILT_IN.get(name, "the loop's own")
            cause = f"Here {name!r} is {what}, which hides the key of that name."
            fix = f"Read the key as state.{name}, or give it another name."
            self.document.report(where, cause, fix)

    def _hidden_item(self, name: str, where: Where) -> None:
        if self.keys is None and not self.translated:
            cause = f"Here {name!r} is {_BUILT_IN[name]}, which hides the item of that name."
            self.document.report(where, cause, "Give the item another name.")

    def _key(self, key: str, where: Where, scope: NameScope) -> None:
        if self.keys is None and (loss := scope.loss(key)):
            self.document.report(where, self._lost(key, loss), how_to_keep(key, loss))

    def _whole_state(self, where: Where, scope: NameScope) -> None:
        if scope.has_key("state") and self._concerns("state"):
            cause = "`state` is the whole state, and not the key of that name."
            self.document.report(where, cause, "Write state.state, or give the key another name.")
        for key in sorted(scope.visible()):
            # Other fan-outs mostly lose a key named after a skill, which seldom matters here.
            if scope.has_key(key) and (loss := scope.loss(key)) and loss.kind == "each":
                self._key(key, where, scope)

    def _lost(self, key: str, loss: Loss) -> str:
        line = self.document.line(loss.where)
        fan_out = f"the `{loss.kind}` on line {line}" if line else f"an earlier `{loss.kind}`"
        if loss.kind == "each":
            return f"This reads {key!r}, but what {fan_out} writes to it stays with each item."
        return f"This reads {key!r}, but {fan_out} writes it twice at once, and keeps only one."

    def _concerns(self, key: str) -> bool:
        return self.keys is None or key in self.keys


def how_to_keep(key: str, loss: Loss) -> str:
    other = "write to another key inside it" if loss.kind == "each" else "give each its own `as`"
    return (
        f"Declare a reducer that collects the writes, as in `state: {{{key}: append}}` or `add`, "
        f"or {other}."
    )


def _uses_whole(template: Template, key: str) -> bool:
    """Whether it reads more of a list than its size or one element."""
    name = rf"\b(state\.)?{re.escape(key)}"
    codes = "\n".join(codes_in(template.source))
    rest = re.sub(rf"size\({name}\)|{name}(?=\.size\(|\[)", "0", codes)
    return References.of_tokens(list(tokenize(rest))).reads(key)


def _hides_key(name: str, scope: NameScope) -> bool:
    """An author who names an item after a key means to hide it. Nobody chose the other names.

    `result` is spared, as it is bound only where to read it is the whole purpose.
    """
    if scope.is_item(name):
        return scope.hides_write(name)
    return name != "result" and scope.has_key(name)


def _is_failure(name: str, scope: NameScope) -> bool:
    return name == "error" and not scope.is_item(name)


def _has_default(schema: Any) -> bool:
    return isinstance(schema, Mapping) and "default" in schema


def is_variable(key: str) -> bool:
    """Whether an expression can name it without `state[…]`."""
    return key.isidentifier() and key.isascii()


def _yaml(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False)).replace("${", "$${")
