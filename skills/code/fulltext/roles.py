"""What a file is for, told by the conventions that most repositories follow."""

import re
from typing import Literal

Role = Literal[
    "source", "test", "example", "document", "changelog", "config", "data", "generated", "vendored"
]


def _ending(extensions: str) -> str:
    return rf"\.({'|'.join(extensions.split())})$"


_CODE = _ending(
    """py pyi pyx pxd js jsx mjs cjs ts tsx mts cts vue svelte go java kt kts scala groovy rs c h cc
    cpp cxx hh hpp hxx m mm cs fs swift dart rb php sh bash zsh ps1 lua pl pm r jl ex exs erl hs ml
    clj el zig nim sql proto s asm cu y l"""
)
#: The first that matches the path decides.
_RULES: dict[Role, str] = {
    "vendored": r"(^|/)(_?vendor(ed)?|third[_-]?party|node_modules|site-packages)/",
    "generated": r"[.-]min\.(js|css)$|\.(map|lock|snap)$|(^|/)(package-lock\.json|pnpm-lock\.yaml"
    r"|go\.sum)$|_pb2(_grpc)?\.pyi?$|\.pb\.(go|cc|h)$|\.egg-info/|(^|/)(pkg-info$|__generated__/)",
    "changelog": r"(^|/)(change(s|log)|history|news|release[_-]?notes|whats[_-]?new)"
    r"([\d._-]*\.(md|rst|txt|adoc))?$"
    r"|(^|/)(releases?|release[_-]?notes|change(s|logs?)(\.d)?|\.changeset|news(fragments)?|history"
    r"|whats[_-]?new)/.*\.(md|rst|txt|adoc)$",
    "data": _ending("po pot xlf csv tsv svg log jsonl ndjson geojson dat golden pem")
    + r"|(^|/)(licen[cs]e|copying|authors|contributors|notice)(-\w+)?(\.(md|rst|txt))?$",
    "test": r"(^|/)(tests|__tests__|specs?|testdata|unittests?|e2e|\w+[_-]tests?)/"
    r"|(^|(^|/)src/)(test|t|testing)/|(^|/)(tests?[_-][^/]*|[^/]*[._-](tests?|spec|unittest)|tests"
    r"|conftest)\.\w+$|(?-i:[a-z0-9](Tests?|IT|Spec)\.(java|kt|scala|cs|php|swift)$)",
    "config": r"(^|/)(cmakelists|requirements[^/]*|constraints)\.txt$",
    "document": _ending("md mdx markdown rst txt adoc asciidoc texi org pod")
    + r"|(^|/)(readme|install|contributing)$|(^|/)(openapi|swagger)[^/]*\.(json|ya?ml)$",
    "example": r"^(docs?|_?examples?|samples?|demos?|bench(es|marks?)?)/|/_?examples/",
    "source": _CODE + "|" + _ending("html htm css scss less jinja j2 erb"),
}
_PATTERNS = {role: re.compile(rule, re.IGNORECASE) for role, rule in _RULES.items()}
_GENERATED = re.compile(
    r"@generated|\bgenerated\b.{0,120}\bdo not (edit|modify)|\bdo not edit\b.{0,80}\bgenerated"
    r"|^\W*(this file (is|was) )?(auto(matically)?[- ]?generated|generated (by|automatically))",
    re.IGNORECASE | re.MULTILINE,
)
_API = re.compile(r"""^\s*\{?\s*["']?(openapi|swagger)["']?\s*:\s*["']?\d""", re.MULTILINE)
_RECORDED = re.compile(_ending("snap golden ambr") + "|(^|/)__snapshots__/")
_HEAD = 400
#: Nobody writes lines this long on average.
_MINIFIED = 500


def role_of(path: str, text: str = "") -> Role:
    head = text[:_HEAD]
    role = next((role for role, pattern in _PATTERNS.items() if pattern.search(path)), None)
    if role is None and _API.search(head):
        return "document"
    if role in (None, "source"):
        minified = len(text) > 4 * _MINIFIED and len(text) > _MINIFIED * (text.count("\n") + 1)
        if minified or _GENERATED.search(head):
            return "generated"
    return role or ("source" if head.startswith("#!") else "config")


def belongs_to_tests(path: str) -> bool:
    """A test, or what tests read or expect, whatever its own role."""
    return bool(_PATTERNS["test"].search(path) or _RECORDED.search(path))
