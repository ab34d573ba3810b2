"""Control flow and reaching definitions."""

import pytest

from stretto.skills.code.flow.data import reaching_definitions
from tests.skills.code.graph.kit import flow_of

FRAMES = {
    "py": "def f(c):\n{}",
    "js": "function f(c) {{ {} }}",
    "ts": "function f(c: any): void {{ {} }}",
    "go": "func f(c int) {{ {} }}",
    "java": "class A {{ void f(int c) {{ {} }} }}",
}


def flow(language, body):
    if language == "py":
        body = "".join(f"  {line}\n" for line in body.split("\n"))
    return flow_of(f"a.{language}", FRAMES[language].format(body))


@pytest.mark.parametrize(
    ("language", "body", "values"),
    [
        ("py", "x = 1\nx = 2\nsee(x)", "2"),
        ("py", "x = 1\nif c: x = 2\nelif d: x = 3\nsee(x)", "123"),
        ("py", "x = 1\nif c: x = 2\nelif d: x = 3\nelse: x = 4\nsee(x)", "234"),
        ("py", "x = 1\nwhile c:\n  see(x)\n  x = 2", "12"),
        ("py", "x = 1\nwhile True:\n  x = 2\n  if c: break\n  x = 3\nsee(x)", "2"),
        ("py", "for i in c:\n  x = 1\n  if i: break\n  x = 2\nelse: x = 3\nsee(x)", "13"),
        ("py", "x = 1\ntry:\n  x = 2\n  x = 3\nexcept E: see(x)", "12"),
        ("py", "try: x = 1\nexcept E: x = 2\nelse: x = 3\nsee(x)", "23"),
        ("py", "x = 1\ntry:\n  x = 2\n  return\nfinally: see(x)", "12"),
        ("py", "while c:\n  try: break\n  finally: x = 1\nsee(x)", "1"),
        ("py", "x = 1\nmatch c:\n  case [A(y)]: x = 2\n  case _: x = 3\nsee(x)", "23"),
        ("py", "x = 1\nc or (x := 2)\nsee(x)", "12"),
        ("py", "x = 1\n[x for x in c]\nsee(x)", "1"),
        ("js", "let x = 1; { let x = 2; } see(x)", "1"),
        ("js", "var x = 1; { var x = 2; } see(x)", "2"),
        ("js", "let x = 1; do { x = 2 } while (c); see(x)", "2"),
        ("js", "let x = 1; for (;;) { x = 2; break } see(x)", "2"),
        (
            "js",
            "let x = 1; switch (c) { case 1: x = 2; case 2: see(x); break; default: x = 3 }",
            "12",
        ),
        ("js", "let x = 1; switch (c) { default: x = 2; break; case 1: x = 3 } see(x)", "23"),
        ("ts", "let x = 1; a: for (const i of c) { for (;;) { x = 2; continue a } } see(x)", "12"),
        ("ts", "let x = 1; try { x = 2; throw c } catch (e) { x = 3 } see(x)", "3"),
        ("go", "x := 1; if x := 2; c > 0 { x = 3 }; see(x)", "1"),
        ("go", "x := 1; x, y := 2, 3; see(x)", "2"),
        ("go", "x := 1; switch c { case 1: x = 2; case 2: see(x) }", "1"),
        ("go", "x := 1; switch c { case 1: x = 2; fallthrough; case 2: see(x) }", "12"),
        ("go", "x := 1; goto end; x = 2; end: see(x)", "1"),
        ("go", "x := 1; if c > 0 { x = 2; panic(c) }; see(x)", "1"),
        ("go", "x := 1; select { case <-a: x = 2; case <-b: x = 3 }; see(x)", "23"),
        ("java", "int x = 1; for (int i = 0; i < c; x = 2) { x = 3; continue; } see(x);", "12"),
        ("java", "int x = 1; switch (c) { case 1 -> x = 2; default -> x = 3; } see(x);", "23"),
        ("java", "int x = 1; a: { x = 2; if (c > 0) break a; x = 3; } see(x);", "23"),
        ("java", "int x = 1; try (R r = g()) { x = 2; } catch (E e) { x = 3; } see(x);", "23"),
    ],
)
def test_the_definitions_that_reach_a_use(language, body, values):
    reaching = reaching_definitions(flow(language, body))
    (found,) = (
        definitions
        for use, definitions in reaching.items()
        if use.node.text == "x" and use.node.parent.text == "(x)"
    )
    assert "".join(sorted(value.text for each in found for value in each.values)) == values
