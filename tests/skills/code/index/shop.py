"""A small project, and what it means for two indexes to be equal."""

from stretto.skills.code.index.index import Index
from stretto.skills.code.retrieval.search import search

SHOP = {
    "README.md": "# Shop\n\nA `Cart` adds up prices.\n",
    "shop/__init__.py": "from shop.cart import Cart\n",
    "shop/prices.py": '''
        RATE = 0.2

        def with_tax(amount):
            """Adds value-added tax."""
            taxed = amount * (1 + RATE)
            return round(taxed, 2)
    ''',
    "shop/cart.py": """
        from shop.prices import with_tax

        class Basket:
            def total(self):
                return 0

        class Cart(Basket):
            def total(self):
                return with_tax(super().total() + 10)
    """,
    "shop/checkout.py": """
        from shop import Cart
        from shop.cart import Basket

        def pay():
            cart = Cart()
            return cart.total()

        def preview(basket: Basket):
            return basket.total()
    """,
    "tests/test_checkout.py": """
        from shop.checkout import pay

        def test_pay():
            assert pay() == 12
    """,
}
WITH_TAX, TOTAL = "shop/prices.py::with_tax", "shop/cart.py::Cart.total"


def seen_by(reader):
    return {
        "files": [file[1:] for file in reader.files.values()],
        "skipped": reader.skipped(),
        "names": reader.names,
        "ranks": reader.ranks,
        "chunks": sorted(row[:-1] for row in reader.db.execute("SELECT * FROM chunks")),
        "uses": sorted(row[:-1] for row in reader.db.execute("SELECT * FROM uses")),
        "commits": list(reader.commits()),
        "hits": [search([reader], query).hits for query in ("tax of a cart total", "pay")],
        **{
            path: [
                ask(path)
                for ask in (
                    reader.source,
                    reader.symbols_in,
                    reader.imports_in,
                    reader.edges_in,
                )
            ]
            for path in reader.files
        },
    }


def row_counts(index):
    with index.connected() as db:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB ?"
        names = [name for (name,) in db.execute(query, ["search_terms_*"]) if name != "renames"]
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in names}


def assert_equals_fresh(index):
    """It gives the same answers, and has kept nothing that a fresh one lacks."""
    fresh = Index(index.root, index.root.parent / "fresh.sqlite")
    fresh.rebuild()
    fresh.update()
    with index.read() as ours, fresh.read() as theirs:
        assert seen_by(ours) == seen_by(theirs)
    assert row_counts(index) == row_counts(fresh)


def callers_of(index, symbol, **options):
    with index.read(**options) as reader:
        return [edge.source for edge in reader.edges_to(symbol, ["calls"]) if not edge.guess]
