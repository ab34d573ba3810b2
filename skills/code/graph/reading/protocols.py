"""Notes the special methods that Python's syntax calls without naming them."""

from stretto.skills.code.graph.reading.outline import FileOutline
from stretto.skills.code.graph.reading.scopes import Binding, LexicalScope
from stretto.skills.code.syntax.tree import AstNode

_METACLASS = "__metaclass__"
_FUNCTIONS = {
    **{name: f"__{name}__" for name in ("len", "str", "repr", "bool", "hash", "next", "int")},
    **dict.fromkeys(("iter", "list", "tuple", "set", "sorted", "enumerate"), "__iter__"),
}
_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "%": "mod", "@": "matmul"}
_COMPARISONS = {"==": "eq", "<": "lt", ">": "gt", "<=": "le", ">=": "ge"}
_OPERATORS = _ARITHMETIC | _COMPARISONS | {"&": "and", "|": "or", "^": "xor"}
_ON_THE_LAST = {"in": "__contains__", "not in": "__contains__", "~": "__invert__"}


def implied(file: FileOutline, node: AstNode, scope: LexicalScope, *methods: str) -> None:
    """Notes that some methods of a node's value are called."""
    if "protocols" in file.traits and node.kind not in ("literal", "string"):
        for method in methods:
            file.refer(node, "calls", scope.symbol, Binding(scope, node, (f":{method}",)))


def builtin(
    file: FileOutline, callee: AstNode, arguments: list[AstNode], scope: LexicalScope
) -> None:
    """`len(x)` and its like."""
    if arguments and callee.kind == "name" and (method := _FUNCTIONS.get(callee.text)):
        implied(file, arguments[0], scope, method)


def operation(
    file: FileOutline, node: AstNode, operands: list[AstNode], scope: LexicalScope
) -> None:
    operator = node.one("operator")
    if operator is None or not operands:
        return
    if operator.type in _ON_THE_LAST:
        implied(file, operands[-1], scope, _ON_THE_LAST[operator.type])
    elif operator.type in _OPERATORS and len(operands) == 2:
        implied(file, operands[0], scope, f"__{_OPERATORS[operator.type]}__")


def class_statement(file: FileOutline, node: AstNode, name: AstNode, inner: LexicalScope) -> None:
    """Defining a class calls its metaclass."""
    bases, outer = node.role("bases"), inner.parent
    if "protocols" not in file.traits or not (bases and outer and inner.itself):
        return
    for base in bases:
        if base.kind == "keyword" and base.text.startswith("metaclass"):
            entry = file.declare(inner, _METACLASS, "", "import")
            entry.values.append(Binding(outer, base.one("value")))
    file.refer(name, "calls", outer.symbol, inner.itself.then(f".{_METACLASS}"))
