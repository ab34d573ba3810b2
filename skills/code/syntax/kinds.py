"""The vocabulary that every grammar is mapped to: each kind of node, and the roles it may fill."""

_DEFINITION = "name body decorators private"

KINDS = {
    kind: frozenset(words.split())
    for kind, words in {
        # Definitions. An `owner` is the type that a function outside it belongs to.
        "function": f"{_DEFINITION} parameters type owner receiver getter setter stub doc",
        "lambda": "name parameters body type",
        "class": f"{_DEFINITION} bases interfaces parameters value doc",
        "namespace": "name body",
        "extension": "owner interfaces body",
        "wrapper": "inner decorators default",
        "decorator": "inner",
        "package": "name",
        "import": "",
        # Bindings.
        "parameter": "target type value variadic field receiver",
        "declare": "target type value decorators hoisted private",
        "assign": "target type value operator compound",
        "enter": "target value",
        "outer": "names module",
        # Expressions, patterns and types.
        "name": "",
        "self": "",
        "super": "",
        "path": "",
        "member": "object name",
        "index": "object",
        "call": "callee object name arguments",
        "new": "type arguments body",
        "group": "inner",
        "cast": "type inner target",
        "operation": "operator",
        "choice": "options test lazy operator",
        "sequence": "items type",
        "record": "items",
        "pair": "key value",
        "default": "target value",
        "keyword": "name value",
        "spread": "inner",
        "comprehension": "body",
        "generic": "base arguments",
        "collection": "element keyed",
        "string": "",
        "literal": "",
        "null": "",
        "yield": "",
        # Statements.
        "block": "",
        "if": "init test then else",
        "loop": "init test update body else after",
        "foreach": "target element type value body else assigns",
        "switch": "init subject target cases falls waits",
        "case": "test pattern guard body default closed",
        "try": "resources body handlers else finally",
        "catch": "type target body",
        "with": "items body",
        "return": "value",
        "raise": "",
        "assert": "test",
        "break": "label",
        "continue": "label",
        "goto": "label",
        "fallthrough": "",
        "label": "label body",
        # The rest. `other` is every node that a table leaves out.
        "comment": "",
        "error": "",
        "other": "",
    }.items()
}

#: Open to every kind: the children that hold code, if not all of them do.
PARTS = "parts"
