"""The normalised tree, its positions, and source that is broken or odd."""

import random
from textwrap import dedent

import pytest

from stretto.skills.code.flow.control import LANGUAGES
from stretto.skills.code.flow.values import ValueFlow
from stretto.skills.code.graph.extract import extract
from stretto.skills.code.graph.link import Declarations, link
from stretto.skills.code.syntax import parsing
from stretto.skills.code.syntax.language import Language, language_of, languages
from stretto.skills.code.syntax.positions import LineIndex
from stretto.skills.code.syntax.tree import parse
from tests.skills.code.graph.kit import functions
from tests.skills.code.graph.test_languages import CASES
from tests.skills.code.graph.test_python_edges import SHOP


@pytest.mark.parametrize("name", languages())
def test_a_table_fits_its_grammar(name):
    assert {"function", "block", "name", "if"} <= {r.kind for r in languages()[name].rules.values()}


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ({"nonsense": "name"}, "no node type 'nonsense'"),
        ({"call": "invocation"}, "not a kind of node"),
        ({"call": {"kind": "call", "body": "0"}}, "a call has no 'body'"),
        ({"call": {"kind": "call", "callee": "fn"}}, "no field 'fn'"),
    ],
)
def test_a_mistake_in_a_table_is_named(nodes, complaint):
    with pytest.raises(ValueError, match=complaint):
        _ = Language("x", {"grammar": "tree_sitter_python:language", "nodes": nodes}).rules


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "if ready: go(1)"),
        ("a.ts", "if (ready) go(1)"),
        ("a.go", "func f() { if ready { go_(1) } }"),
        ("A.java", "class A { void f() { if (ready) go(1); } }"),
        ("a.rs", "fn f() { if ready { go(1) } }"),
        ("a.cpp", "void f() { if (ready) go(1); }"),
        ("a.rb", "if ready then go(1) end"),
        ("a.lua", "if ready then go(1) end"),
    ],
)
def test_one_reading_suits_every_language(path, text):
    branch = next(node for node in parse(path, text.encode()).root.walk() if node.kind == "if")
    call = next(node for node in branch.one("then").walk() if node.kind == "call")
    assert "ready" in branch.one("test").text
    assert [each.text for each in call.role("arguments")] == ["1"]


def test_languages_are_told_by_name_and_content():
    assert language_of("a.h", b"int f();").name == "c"
    assert language_of("a.h", b"namespace a {}").name == "cpp"
    assert language_of("bin/tool", b"#!/usr/bin/python3.12\n").name == "python"
    assert parse("notes.txt", b"#!/bin/sh") is None


def test_positions_agree_with_utf16_in_any_order():
    text = "é = '😀中'; x\r\n\n😀😀 y"
    lines = LineIndex(text.encode())
    for at in random.Random(0).choices(range(len(text) + 1), k=200):
        before = text[:at]
        column = len(before.rpartition("\n")[2].encode("utf-16-le")) // 2
        position = len(before.encode()), before.count("\n") + 1, column
        assert lines.position(position[0]) == position
        assert lines.byte(*position[1:]) == position[0]


def test_a_node_is_found_by_position():
    tree = parse("a.py", "s = '😀'; name = 1".encode())
    node = tree.at(tree.lines.byte(1, 11))
    assert (node.text, node.span) == ("name", (12, 16, 1, 1, 10, 14))


def test_definitions_around_an_error_are_read():
    facts = extract("a.py", b"def a(): ...\nx = = \xff 1\ndef b(): a()\n")
    assert [span.start_line for span in facts.errors][:1] == [2]
    assert {"a", "b"} <= {symbol.name for symbol in facts.symbols}


def test_a_large_file_is_read_in_pieces_without_loss():
    source = "".join(f"é{n} = '{'😀中' * 40}'\n" for n in range(600)).encode()
    tree = parse("a.py", source)
    assert not tree.errors
    assert [each.text.encode() for each in tree.root.children] == source.splitlines()


def test_text_that_a_grammar_would_read_over_and_over_is_given_up(monkeypatch):
    monkeypatch.setattr(parsing, "_ALLOWANCE", 0)
    with pytest.raises(parsing.TooCostly, match="long run of comment lines"):
        parse("a.py", b"def f():\n    x\n" + b"# one of very many comments\n" * 30_000)


@pytest.mark.parametrize(
    ("path", "before", "filler", "after"),
    [
        ("a.txt", "", " ", "\n" * 50),
        ("a.h", "", "\n", ""),
        ("a.c", "/*", " ", "x */\nint f() {}"),
        ("tsconfig.json", "", "/* ", ""),
        ("tsconfig.json", '"', '\\"', ""),
    ],
    ids=["spaces", "blank lines", "wide comment", "open comments", "open string"],
)
def test_a_long_run_of_one_thing_is_read_to_its_end(path, before, filler, after):
    source = (before + filler * 500_000 + after).encode()
    assert extract(path, source).chunks[0].span.end_byte == len(source)


def analyse(path, source):
    facts = extract(path, source)
    ids = [symbol.id for symbol in facts.symbols]
    assert len(set(ids)) == len(ids)
    assert len({chunk.id for chunk in facts.chunks}) == len(facts.chunks)
    edges = link(facts.unit, Declarations(facts.declarations)).edges + facts.edges
    assert {end for edge in edges for end in (edge.source, edge.target)} <= set(ids)
    if facts.language in LANGUAGES:
        tree = parse(path, source)
        for function in (tree.root, *list(functions(tree))[:3]):
            ValueFlow(function)


DEEP = 1200


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("brackets.py", "x = " + "[(" * DEEP + "f" + ")]" * DEEP),
        ("chain.py", "class A:\n def f(self): return self\nA()" + ".f()" * DEEP),
        ("aliases.py", "a0 = 1\n" + "".join(f"a{n + 1} = a{n}\n" for n in range(DEEP)) + "a1199()"),
        ("bases.py", "".join(f"class A{n}(A{n + 1}): ...\n" for n in range(DEEP))),
        ("elif.py", "def f(x):\n if x: x = 1\n" + " elif x: x = 2\n" * DEEP),
        ("blocks.js", "function f(x) {" + "if (x) {" * DEEP + "x++" + "}" * DEEP + "}"),
        ("functions.js", "function f() {" * DEEP + "}" * DEEP),
        ("defaults.js", "let " + "[a = " * DEEP + "1" + "] = b" * DEEP),
        ("types.ts", "let x: " + "Array<" * DEEP + "T" + ">" * DEEP),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_depth_is_no_limit(path, text):
    analyse(path, text.encode())


@pytest.mark.parametrize(
    "files", [SHOP, *(files for files, _ in CASES.values())], ids=["python", *CASES]
)
def test_damaged_source_gives_consistent_facts(files):
    chance = random.Random(0)
    for path, text in files.items():
        source = dedent(text).encode()
        for _ in range(15):
            cut = chance.randrange(len(source))
            analyse(path, source[:cut] + source[cut + chance.randrange(12) :])
