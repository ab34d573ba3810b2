"""Taint within functions, across calls and across files."""

import pytest

from stretto.skills.code.analysis.scanner.sarif import as_sarif
from stretto.skills.code.analysis.scanner.scan import RuleSelection, scan, scan_source
from stretto.skills.code.index.index import Index

INPUT = "request.args['q']"
RUN = "def run(sql, values=()):\n  db.execute(sql, values)\n"
CLOSURE = "def make(a):\n def inner(): return a\n return inner"


def ways(code, path="a.py"):
    """What carries each tainted value between its source and its sink."""
    found = scan_source(path, code.replace("INPUT", INPUT).encode())
    return [" ".join(hop.text for hop in each.trace[1:-1]) for each in found if each.trace]


def view(body):
    return "def view(c):\n" + "".join(f"  {line}\n" for line in body.split("\n"))


def scanned(repo, files, **options):
    with Index(repo.write(files).root).read(max_age=0) as reader:
        return scan(reader, RuleSelection(only=["unsafe"]), **options)


@pytest.mark.parametrize(
    ("body", "way"),
    [
        ("db.execute(INPUT)", ""),
        ("a = INPUT\nb = f'select {a}'\ndb.execute(b)", "a b"),
        ("a = []\na.append(INPUT)\nfor b in a: db.execute(b)", "a b"),
        ("a = ''\nwhile c:\n  db.execute(a)\n  a += INPUT", "a"),
        ("db.execute(','.join(x for x in INPUT))", ""),
        ("db.execute(library.unknown(INPUT))", ""),
        ("a = INPUT\nlater(lambda: db.execute(a))", "a"),
        ("c.a = INPUT\ndb.execute(c.a)", "c.a"),
        ("c.a = INPUT\ndb.execute(c.b)", None),
        ("a = int(INPUT)\ndb.execute(a)", None),
        ("a = INPUT\na = 'safe'\ndb.execute(a)", None),
        ("db.execute('a' if INPUT else 'b')", None),
        ("if INPUT:\n  a = 'a'\ndb.execute(a)", None),
        ("return\ndb.execute(INPUT)", None),
    ],
)
def test_within_a_function(body, way):
    assert ways(view(body)) == ([] if way is None else [way])


@pytest.mark.parametrize(
    ("helpers", "body", "way"),
    [
        (RUN, "run(INPUT)", "sql"),
        (RUN, "run(values=[], sql=INPUT)", "sql"),
        (RUN, "run(*INPUT)", "sql"),
        (RUN, "run('?', [INPUT])", None),
        (RUN, "run(values=INPUT, sql='?')", None),
        (RUN, "run(int(INPUT))", None),
        (RUN + "def find(a): run('SELECT ' + a)", "find(INPUT)", "a sql"),
        ("def run(a, *more): db.execute(more[1])", "run(1, 2, INPUT)", "more"),
        ("def run(*a, **more): db.execute(more['b'])", "run(b=INPUT)", "more"),
        ("class A:\n def run(self, a, b): db.execute(a)", "A().run(INPUT, 1)", "a"),
        ("class A:\n def run(self, a, b): db.execute(a)", "A().run(1, INPUT)", None),
        ("class A:\n def __init__(self, a): db.execute(a)", "A(INPUT)", "a"),
        ("class A:\n def __init__(self, a): self.a = a", "db.execute(A(INPUT).a)", ""),
        (
            "class A:\n def run(self, a): ...\nclass B(A):\n def run(self, b): db.execute(b)",
            "A().run(INPUT)",
            "b",
        ),
        ("def word(): return INPUT", "a = word()\ndb.execute(a)", "word a"),
        ("def words(): yield INPUT", "for a in words(): db.execute(a)", "words a"),
        ("def text(a): return f'SELECT {a}'", "b = text(INPUT)\ndb.execute(b)", "b"),
        ("def number(a): return int(a)", "db.execute(number(INPUT))", None),
        ("def first(a, b): return a", "db.execute(first('a', INPUT))", None),
        ("def same(a): return a", "log(same(INPUT))\ndb.execute(same('a'))", None),
        ("def same(a): return a", "b = same(INPUT)\ndb.execute(same(b))", "b"),
        ("def run(a):\n def inner(): return a\n db.execute(inner())", "run(INPUT)", "a inner"),
        (CLOSURE, "make(INPUT)\nb = make('a')\ndb.execute(b())", None),
        ("def a(x, y): b(y, x)\ndef b(x, y):\n a(x, y)\n db.execute(y)", "a(1, INPUT)", "y x x y"),
    ],
)
def test_across_calls(helpers, body, way):
    assert ways(f"{helpers}\n{view(body)}") == ([] if way is None else [way])


@pytest.mark.heavy
def test_depth_is_no_limit():
    helpers = "".join(f"def f{n}(a): f{n + 1}(a)\n" for n in range(1100))
    assert len(ways(f"{helpers}def f1100(a): db.execute(a)\n{view('f0(INPUT)')}")) == 1


FILES = {
    "python": {
        "db.py": RUN,
        "web.py": f"from db import run\ndef view():\n  run('SELECT ' + {INPUT})",
    },
    "typescript": {
        "db.ts": "export const run = async ({ sql }: Query) =>\n pool.query(sql)",
        "web.ts": "import * as db from './db'\napp.get('/', (req) => {\n"
        " const { q } = req.query; db.run(of(`SELECT ${q}`)) })",
    },
    "go": {
        "db.go": "package p\nfunc run(name, sql string) { db.Query(sql) }",
        "web.go": "package p\nfunc view(r *http.Request) {\n"
        ' run("", "SELECT " + r.FormValue("q")) }',
    },
    "java": {
        "db.java": "class Db {\n void run(String sql) { s.executeQuery(sql); } }",
        "web.java": "class Web { Db db;\n\n"
        ' void view() { db.run("SELECT " + request.getParameter("q")); } }',
    },
}


@pytest.mark.parametrize("files", FILES.values(), ids=FILES)
def test_sql_from_a_request_through_a_helper_in_another_file(repo, files):
    helper, web = files
    done = scanned(repo, files)
    (found,) = done.findings
    assert found.rule.endswith("sql-injection") and (found.path, found.line) == (helper, 2)
    assert (found.trace[0].path, found.trace[0].line) == (web, 3)
    (flow,) = as_sarif(done, repo.root)["runs"][0]["results"][0]["codeFlows"]
    first = flow["threadFlows"][0]["locations"][0]["location"]["physicalLocation"]
    assert first["artifactLocation"]["uri"] == web


def test_a_source_in_another_file_counts_unless_that_is_a_test(repo):
    files = {"db.py": RUN, "tests/test_web.py": FILES["python"]["web.py"]}
    assert not scanned(repo, files).findings
    assert scanned(repo, files, with_tests=True, paths=["db.py"]).findings


def test_a_secret_on_the_way_in_another_file_is_not_quoted(repo):
    web = "from db import run\ndef view():\n  password = 'k9f2m1x8q7w3z5v4'; run(INPUT)"
    done = scanned(repo, {"db.py": RUN, "web.py": web.replace("INPUT", INPUT)}, paths=["db.py"])
    assert [hop.text for hop in done.findings[0].trace][:2] == ["...", "sql"]


def test_a_query_is_not_taken_for_sql_without_any_sql_on_its_way():
    code = "function run(q) { api.query(q) }\nfunction view(req) { run('%s ' + req.body) }"
    assert (ways(code % "SELECT", "a.js"), ways(code % "hello", "a.js")) == (["q"], [])


def test_an_assignment_can_be_a_sink():
    assert ways("function show(a) { page.innerHTML = a }\nshow(location.hash)", "a.js") == ["a"]
