import sys
import threading

import pytest

from stretto.skills.code.errors import BadRequest, NoModel
from stretto.skills.code.index.index import Index
from stretto.skills.code.retrieval import models
from stretto.skills.code.retrieval.indexes.symbols import find_symbols
from stretto.skills.code.retrieval.search import SOURCES, search
from stretto.skills.code.retrieval.tuning import Tuning
from tests.skills.code.retrieval.shop import FILES
from tests.support.repository import Repo


def paths(reader, query, **options):
    return [hit.path for hit in search([reader], query, **options).hits]


def first(reader, query, **options):
    return search([reader], query, **options).hits[0]


def test_words_find_the_identifiers_that_are_made_of_them(shop):
    hit = first(shop, "sending emails")
    assert (hit.repo, hit.symbol, hit.kind) == ("shop", "shop/mailer.py::send_email", "function")
    assert (hit.line, hit.start_line, hit.end_line) == (1, 1, 3)
    assert hit.snippet == "def send_email(address, body):"


def test_a_definition_comes_before_its_uses(shop):
    assert first(shop, "apply_discount").symbol == "shop/prices.py::apply_discount"
    assert first(shop, "ShoppingCart.total").symbol == "shop/cart.py::ShoppingCart.total"
    assert first(shop, "money.py").path == "shop/money.py"


def test_source_comes_before_tests_unless_they_are_asked_for(shop):
    assert paths(shop, "shopping cart total")[:2] == ["shop/cart.py", "tests/test_cart.py"]
    assert paths(shop, "tests of the shopping cart total")[0] == "tests/test_cart.py"


def test_abbreviations_are_aliases(shop):
    assert paths(shop, "database connection") == ["shop/storage.py"]
    assert paths(shop, "basket") == []


def test_scripts_without_spaces_are_found(shop):
    assert paths(shop, "数据库") == ["shop/storage.py"]


def test_two_edits_are_forgiven_and_three_are_not(shop):
    hit = first(shop, "trnucat")
    assert (hit.symbol, hit.found_by) == ("shop/digits.py::truncate", ("fuzzy",))
    assert paths(shop, "trnukat") == []


def test_the_language_of_the_query_decides_between_equals(shop):
    assert paths(shop, "refresh the access token in Go")[0] == "api/session.go"
    assert paths(shop, "refresh the access token in TypeScript")[0] == "web/session.ts"


@pytest.mark.parametrize(
    ("query", "document", "symbol"),
    [
        ("how do orders survive an outage", "docs/adr/0001-durability.md", "Journal.flush"),
        ("browse adoptable animals", "openapi.yaml", "list_pets"),
    ],
)
def test_a_document_leads_to_the_code_that_it_names(shop, query, document, symbol):
    one, two = search([shop], query).hits[:2]
    assert one.path == document
    assert (two.symbol, two.found_by[0]) == (f"shop/storage.py::{symbol}", "domain")


def test_a_pasted_traceback_leads_to_the_innermost_frame_of_the_repository(shop):
    results = search(
        [shop],
        """Traceback (most recent call last):
  File "/srv/app/shop/cart.py", line 15, in total
  File "/srv/app/shop/prices.py", line 6, in apply_discount
  File "/usr/lib/python3.11/site-packages/other/money.py", line 4, in f
ValueError: no""",
    )
    assert results.intent == "fix"
    assert [hit.path for hit in results.hits[:2]] == ["shop/prices.py", "shop/cart.py"]
    assert results.hits[0].line == 6


def test_each_hop_reaches_one_call_further(shop):
    def reached(hops):
        return set(paths(shop, "more than everything", hops=hops))

    assert reached(0) == {"shop/prices.py"}
    assert reached(1) - reached(0) == {"shop/money.py", "shop/cart.py", "shop/invoice.py"}
    assert "shop/digits.py" in reached(2)


def test_earlier_commits_teach_words_that_the_code_lacks(repo, read):
    repo.write({"a.py": "x = 1\n", "b.py": "y = 1\n"}).commit("Begin")
    repo.write({"b.py": "y = 2\n"}).commit("Stop the flicker on resize")
    hit = first(read(), "flicker again")
    assert (hit.path, hit.found_by) == ("b.py", ("history",))


def test_of_two_equal_files_the_one_that_is_edited_wins(repo, read):
    repo.write({"a.py": "retry = 0\n", "b.py": "retry = 0\n"}).commit("Begin")
    assert paths(read(), "retry") == ["a.py", "b.py"]
    repo.write({"b.py": "retry = 1\n"}).commit("More")
    assert paths(read(), "retry") == ["b.py", "a.py"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"paths": ["web"]}, ["web/session.ts"]),
        ({"paths": ["./api/"]}, ["api/session.go"]),
        ({"paths": ["!*.go"]}, ["web/session.ts"]),
        ({"language": "Go"}, ["api/session.go"]),
    ],
)
def test_filters(shop, options, expected):
    assert paths(shop, "refreshAccessToken", **options) == expected


def test_a_filter_that_admits_nothing_is_noted(shop):
    assert search([shop], "cart", paths=["src/"]).notes == ["No file has that path and language."]


def test_a_regular_expression_gives_each_line(shop):
    hits = search([shop], r"self\.ITEMS\b|self\.items\b", regex=True, per_file=9).hits
    assert [(hit.path, hit.line) for hit in hits] == [("shop/cart.py", n) for n in (8, 11, 14)]
    assert len(paths(shop, "refreshaccess", regex=True)) == 2
    assert paths(shop, "RefreshAccess", regex=True) == ["api/session.go"]


def test_a_regular_expression_cannot_run_for_ever(repo, read):
    repo.write({"a.txt": "a" * 80 + "!"})
    with pytest.raises(BadRequest, match="Simplify"):
        search([read()], r"^(a|aa)+$", regex=True, tuning=Tuning(timeout=0.05))


@pytest.mark.parametrize(
    "query",
    ['" OR * NEAR(', "'; DROP TABLE files; --", "\0", "", "a\udcffb_c", "zq " * 50_000],
    ids=range(6),
)
def test_any_text_is_a_query(shop, query):
    assert search([shop], query, paths=["api"]).hits == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0}, "1 or more"),
        ({"hops": 3}, "0, 1 or 2"),
        ({"intent": "guess"}, "navigate"),
        ({"language": "cobol"}, "python"),
        ({"regex": True}, "no regular expression"),
    ],
)
def test_bad_options_name_the_fix(shop, options, message):
    with pytest.raises(BadRequest, match=message):
        search([shop], "cart(", **options)


def test_the_indexes_are_asked_at_once(shop, monkeypatch):
    meeting = threading.Barrier(len(SOURCES))
    for name, source in SOURCES.items():
        monkeypatch.setitem(SOURCES, name, lambda r, ask=source: (meeting.wait(60), ask(r))[1])
    assert paths(shop, "sending emails", tuning=Tuning(timeout=60)) == ["shop/mailer.py"]


def test_a_late_index_is_left_out_and_kept_off_the_database(shop, monkeypatch):
    go_on, refused = threading.Event(), threading.Event()

    def late(request):
        go_on.wait()
        try:
            request.corpora[0].rows("SELECT 1")
        except TimeoutError:
            refused.set()

    monkeypatch.setitem(SOURCES, "history", late)
    results = search([shop], "cart", tuning=Tuning(timeout=0.05))
    go_on.set()
    assert "The history index took over 0.05 s, and was left out." in results.notes
    assert refused.wait(60)


def test_repositories_are_ranked_together(shop, tmp_path, read):
    (other := tmp_path / "post").mkdir()
    Repo(other).write({"smtp.py": "def send_email_batch(): ...\n"})
    both = [shop, read(other)]
    for query, repos in (("send_email", ["shop", "post"]), ("send_email_batch", ["post", "shop"])):
        assert [hit.repo for hit in search(both, query).hits] == repos


def test_an_updated_index_ranks_like_a_fresh_one_and_a_held_snapshot_as_before(repo, tmp_path):
    query, index = "discount on the cart total", Index(tmp_path)
    repo.write(FILES)
    index.update(hold=600)
    with index.read() as reader:
        held, before = reader.snapshot.id, search([reader], query)
    repo.write({"shop/invoice.py": "def cart_discount(): ...\n"})
    (tmp_path / "shop/money.py").unlink()
    with (
        index.read(max_age=0) as updated,
        Index(tmp_path, tmp_path / ".stretto/fresh").read(max_age=0) as fresh,
        index.read(held) as old,
    ):
        assert search([updated], query) == search([fresh], query) != before
        assert search([old], query) == before


def test_a_cross_encoder_has_a_vote(shop, monkeypatch):
    def prefer_go(query, texts):
        return [float("func Refresh" in text) for text in texts]

    monkeypatch.setattr(models, "scorer", lambda name: prefer_go)
    query, tuning = "refresh the access token in TypeScript", Tuning(rerank=10)
    assert paths(shop, query, limit=1, rerank=True, tuning=tuning) == ["api/session.go"]


def test_without_the_embed_extra_the_rest_works(shop, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("fastembed.")] + ["fastembed"]:
        monkeypatch.setitem(sys.modules, name, None)
    assert search([shop], "sending emails").hits[0].path == "shop/mailer.py"
    with pytest.raises(NoModel, match="needs the extra `embed`"):
        search([shop], "sending emails", rerank=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("total", ["total"]),
        ("cart.ShoppingCart.add_item()", ["add_item"]),
        ("shop/cart.py::ShoppingCart", ["ShoppingCart"]),
        ("refreshAccessToken", ["refreshAccessToken", "RefreshAccessToken"]),
        ("round_", ["round_cents"]),
        ("aply_discont", ["apply_discount"]),
        ("%", []),
    ],
)
def test_symbols_are_found_by_name_prefix_or_spelling(shop, name, expected):
    assert [symbol.name for symbol in find_symbols(shop, name)] == expected


@pytest.mark.parametrize("gap", [0, 40])
@pytest.mark.parametrize(
    ("path", "imports", "function"),
    [
        ("a.py", "from tax.rates import vat_rate", "def f():\n  a = vat_rate\n  return tax(a)"),
        ("a.py", "from tax import (\n  vat,\n  rate,\n)", "def f():\n  tax(rate)\n  return vat"),
        ("a.ts", "import {\n  vatRate,\n} from './tax'", "function f() {\n  tax()\n  vatRate() }"),
        ("a.js", "const {\n  vatRate } = require('tax')", "function f() {\n  tax()\n  vatRate() }"),
        ("a.go", 'package p\nimport "tax/vat/rate"', "func f() {\n  rate.Of(tax)\n  vat() }"),
        ("A.java", "import tax.VatRate;", "class A {\n void f() {\n  VatRate.of();\n  tax(); } }"),
    ],
)
def test_the_function_is_found_and_not_the_import(repo, read, path, imports, function, gap):
    repo.write({path: imports + "\n" * (gap + 1) + function})
    (hit,) = search([read()], "where is the vat tax rate applied").hits
    assert hit.symbol.endswith("f")


def test_an_import_is_found_if_nothing_else_has_the_words(repo, read):
    repo.write({"a.py": "x = 1\nimport yaml\ndef f(): ..."})
    assert [hit.line for hit in search([read()], "yaml").hits] == [2]
