"""Chunks, their IDs, renames, and linking only what an edit can affect."""

import random

import pytest

from stretto.skills.code.graph.link import Declarations, changed_keys, link
from stretto.skills.code.graph.records import Declaration, Unit
from stretto.skills.code.graph.renames import find_renames
from tests.skills.code.graph.kit import read
from tests.skills.code.graph.test_languages import CASES
from tests.skills.code.graph.test_python_edges import SHOP

LONG = "import os\n\nclass A:\n  def f(self):\n" + "".join(f"    step({n})\n" for n in range(60))


def test_there_are_four_levels_each_inside_the_last():
    chunks = read("p/q/a.py", LONG).chunks
    by_id = {chunk.id: chunk for chunk in chunks}
    chunk, levels = chunks[-1], []
    while chunk:
        levels.append(chunk.level)
        chunk = by_id.get(chunk.parent)
    assert levels == ["block", "function", "class", "file"]


def test_blocks_hold_each_statement_once():
    blocks = [chunk for chunk in read("a.py", LONG).chunks if chunk.parent == "a.py::A.f"]
    texts = [block.span.text(LONG.encode()).split() for block in blocks]
    assert [len(text) for text in texts] == [25, 25, 10]
    assert [word for text in texts for word in text] == [f"step({n})" for n in range(60)]


def test_ids_and_digests_survive_moved_lines():
    before, after = (read("a.py", text).chunks for text in (LONG, "def new(): ...\n\n" + LONG))
    assert {(c.id, c.digest) for c in before[1:]} < {(c.id, c.digest) for c in after}


def test_long_text_is_cut_between_paragraphs():
    text = "\n\n".join("\n".join([f"paragraph {n}"] * 10) for n in range(6))
    blocks = read("notes.md", text).chunks[1:]
    assert [(b.name, b.span.start_line, b.span.end_line) for b in blocks] == [
        ("paragraph 0", 1, 21),
        ("paragraph 2", 23, 43),
        ("paragraph 4", 45, 65),
    ]


BODY = "(items):\n  total = 0\n  for item in items:\n    total += item.price * 2\n  return total\n"


def renames(before, after):
    sides = (
        [(c, c.span.text(text.encode())) for p, text in side.items() for c in read(p, text).chunks]
        for side in (before, after)
    )
    return {(old, new, similarity == 1) for old, new, similarity in find_renames(*sides)}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"a.py": f"def g{BODY}"}, {("a.py::f", "a.py::g", True)}),
        ({"a.py": f"def g{BODY.replace('2', '3')}"}, {("a.py::f", "a.py::g", False)}),
        ({"a.py": "", "b.py": f"def f{BODY}"}, {("a.py::f", "b.py::f", True)}),
        ({"b.py": f"def f{BODY}"}, {("a.py", "b.py", True), ("a.py::f", "b.py::f", True)}),
        ({"a.py": "def g(path):\n  with open(path) as file:\n    print(file.read())"}, set()),
        ({"a.py": f"def f{BODY}def copy{BODY}"}, set()),
    ],
)
def test_renames(after, expected):
    assert renames({"a.py": f"def f{BODY}"}, after) == expected


def test_identical_methods_follow_their_class():
    body = ":\n  def a(self): ...\n  def b(self): ..."
    assert renames({"x.py": f"class A{body}"}, {"x.py": f"class B{body}"}) == {
        (f"x.py::A{name}", f"x.py::B{name}", True) for name in ("", ".a", ".b")
    }


APP = {"app.py": "from shop import Cart\ndef use(x): Cart().first.price(), x.pay()"}


@pytest.mark.parametrize(
    "files", [SHOP | APP, *(each for each, _ in CASES.values())], ids=["python", *CASES]
)
def test_relinking_the_files_that_asked_equals_a_fresh_link(files):
    chance = random.Random(1)
    facts = {path: read(path, text) for path, text in files.items()}

    def link_all():
        stored = [one.encode() for each in facts.values() for one in each.declarations]
        chance.shuffle(stored)
        lookup = Declarations(map(Declaration.decode, stored))
        return {path: link(Unit.decode(each.unit.encode()), lookup) for path, each in facts.items()}

    linked, affected = link_all(), 0
    for _ in range(40):
        path = chance.choice(list(files))
        kept = [line for line in files[path].splitlines() if chance.random() < 0.8]
        old, facts[path] = facts[path], read(path, "\n".join(kept))
        keys, fresh = changed_keys(old.declarations, facts[path].declarations), link_all()
        for other in facts.keys() - {path}:
            assert keys & linked[other].consulted or fresh[other] == linked[other]
            affected += fresh[other].edges != linked[other].edges
        linked = fresh
    assert affected


def test_moved_lines_and_new_statements_change_no_key():
    text = SHOP["src/shop/cart.py"]
    edited = text.replace("LIMIT = 3", "\n\n        LIMIT = 4").replace("add(item)", "add(f(item))")
    assert not changed_keys(read("a.py", text).declarations, read("a.py", edited).declarations)
