"""A small repository with a bug, and a scripted model's replies for it."""

from stretto import ToolCall
from tests.support.repository import Repo

TASK = "Fix the total: a discount must lower the price"
FILES = {
    ".gitignore": "__pycache__/\n",
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",
    "README.md": "The function `discounted` gives a price after a discount.\n",
    "shop/__init__.py": "",
    "shop/prices.py": '''
        def discounted(price, percent):
            """The price after a discount."""
            return price + price * percent / 100
        ''',
    "shop/cart.py": """
        from shop.prices import discounted


        def total(prices, percent=0):
            return sum(discounted(price, percent) for price in prices)
        """,
    "shop/web.py": """
        def render(amount):
            return f"{amount:.2f}"
        """,
    "tests/test_cart.py": """
        from shop.cart import total


        def test_no_discount():
            assert total([10, 20]) == 30


        def test_discount():
            assert total([100], 10) == 90
        """,
    "tests/test_web.py": """
        from shop.web import render


        def test_render():
            assert render(1) == "1.00"
        """,
}
#: For the tests that are not about tests: it is far quicker than pytest.
QUICK = ["grep", "-q", "price - price", "shop/prices.py"]
RULES = """
[[forbid]]
name = "prices-are-plain"
from = "shop/prices.py"
to = "shop/web.py"
"""


def shop(folder, **more):
    return Repo(folder).write(FILES | more.get("files", {})).commit("Open the shop")


def edit(old, new, path="shop/prices.py"):
    return {"path": path, "old": old, "new": new}


def call(tool, **args):
    return ToolCall(tool, args)


def finish(**summary):
    return call("finish", **{"message": "Subtract the discount", **summary})


def attempt(*edits, **summary):
    """One reply, which drops any earlier changes, makes these edits and finishes."""
    return [call("git_reset"), *(call("edit_file", **one) for one in edits), finish(**summary)]


def wrong(divisor=10):
    return attempt(edit("+ price * percent / 100", f"- price * percent / {divisor}"))


MEND = edit("price + price", "price - price")
MENDING = call("edit_file", **MEND)
RIGHT = attempt(MEND, reasoning="The discount is added, and should be subtracted.")


def everything(repo):
    """All that a user could notice of a repository: its files, refs, worktrees and objects."""
    files = (one for one in repo.root.rglob("*") if one.is_file())
    memory = repo.root / ".git" / "stretto"
    return {one: one.read_bytes() for one in files if not one.is_relative_to(memory)}
