"""TypeScript that its grammar rejects, and the names that modules export."""

import pytest

from stretto.skills.code.analysis.diagnostics.syntax import check_syntax
from tests.skills.code.graph.kit import edges, read

VALID = [
    "export type * from './a'",
    "export type * as a from './a'",
    "interface A {\n  <T>(a: T): T\n  <T, U>(a: T, b: U): U\n}",
    "type A = { // One.\n  <T>(a: T): 'a' // Two.\n  /** Three. */\n  <\n T>(): T[]\n}",
    "interface A<in T, in out U extends T,\n  /** Made. */\n  out V = T> {}",
    "declare const a: import('./a').B<string>",
    "declare function a(using: B): void",
    "interface A {\n  name: string\n  in: string\n}",
    "let as = 1",
    "declare const a: (any) => void",
    "declare const a: ({ b }?: B) => void",
    "type A<B extends string> = `\\`${B}\\\\`",
    "const a = <T>(b: T) => sql<{ id: Array<T> }>`SELECT ${b}`",
    "export default function (): {\n  a: B;\n};",
    "declare module 'a' {\n  global {\n    var b: B\n  }\n}",
]


def names(facts):
    return [each.name for each in facts.symbols if each.parent == facts.path]


@pytest.mark.parametrize("path", ["a.ts", "a.tsx"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("code", VALID)
def test_valid_code_is_parsed(path, newline, code):
    text = f"// é😀\n{code}\nexport interface Last {{}}\n".replace("\n", newline)
    assert not check_syntax(path, text.encode())
    assert names(read(path, text))[-1] == "Last"


def test_what_is_shown_is_what_was_written():
    _, box, field = read("a.ts", "interface Box<in out T> { using: T }").symbols
    assert (box.signature, field.name) == ("interface Box<in out T>", "using")


@pytest.mark.parametrize(
    "broken",
    [
        "interface A {\n  a(b: B\n",
        "function a() {\n  if (b) {\n",
        "const a = b(c, {\n",
        "type A = <",
    ],
)
def test_an_error_is_reported_and_costs_no_later_statement(broken):
    after = "/** Kept. */\nexport class B { c() {} }\nexport type C = 1\nconst d = new B()\n"
    facts = read("a.ts", f"export type * from './b'\n{broken}\n{after}")
    assert facts.errors and names(facts)[-3:] == ["B", "C", "d"]
    assert [each.doc for each in facts.symbols if each.name == "B"] == ["Kept."]


def test_an_error_elsewhere_does_not_split_a_sound_statement():
    facts = read("a.ts", "namespace A {\nexport const b = 1\n}\nlet = = 1\n")
    assert "a.ts::A.b" in [each.id for each in facts.symbols]


def test_a_new_name_is_an_alias_of_what_it_exports():
    files = {
        "a.ts": "function _f() {}\nexport function g() {}\nexport { _f as f }",
        "b.ts": "import { g as h } from './a'\nexport { h }\nexport * as all from './a'",
        "c.ts": "import { h, all } from './b'\nfunction use() { h(); all.f() }",
    }
    symbols = [each for path, text in files.items() for each in read(path, text).symbols]
    assert [each.name for each in symbols if each.kind == "alias"] == ["f", "h", "all"]
    assert edges(files) >= {"f references _f", "use calls g", "use calls _f"}


def test_a_star_hands_on_neither_imports_nor_the_methods_of_unnamed_objects():
    found = edges(
        {
            "first.ts": "import { b as f } from './other'\nuse({ g() {} })\nlet x: { h(): void }",
            "other.ts": "export function b() {}",
            "second.ts": "const _f = () => 1, _g = () => 1, _h = () => 1\n"
            "export { _f as f, _g as g, _h as h }",
            "index.ts": "export * from './first'\nexport type * from './second'",
            "use.ts": "import { f, g, h } from '.'\nfunction use() { f(); g(); h() }",
        }
    )
    assert {each for each in found if each.startswith("use calls")} == {
        f"use calls _{name}" for name in "fgh"
    }


def test_a_default_object_hands_on_what_was_imported():
    files = {
        "a.ts": "export function f() {}",
        "b.ts": "import { f } from './a'\nfunction own() { f() }\nexport default { f }",
        "c.ts": "import b from './b'\nfunction use() { b.f() }",
    }
    assert edges(files) >= {"own calls f", "use calls f"}


def test_a_declared_module_holds_its_names():
    facts = read("a.d.ts", "declare module 'fs' { const flags: number }")
    assert [each.name for each in facts.symbols][-1] == "flags"
