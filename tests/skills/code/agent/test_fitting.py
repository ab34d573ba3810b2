"""Where an edit goes when its whitespace is not the file's."""

import pytest

from stretto.skills.code.errors import BadRequest
from stretto.skills.code.tools.fitting import edited

TEXT = """\
class Cart:
    def total(self):
        if self.empty:
            return 0

        x = 1
        return x
"""
BLOCK, OTHER = "        if self.empty:\n            return 0\n", "        if a:\n            b\n"


@pytest.mark.parametrize(
    ("old", "new", "was", "becomes"),
    [
        (
            "    if self.empty:\n        return 0\n",
            "    if a:\n        b\n",
            BLOCK,
            "        if a:\n            b\n",
        ),
        ("if self.empty:\n    return 0", "if a:\n    b", BLOCK, OTHER),
        (
            "\t\tif self.empty:  \n\t\t\treturn 0",
            "\t\tif a:\n\t\t\tb",
            BLOCK,
            "        if a:\n            b\n",
        ),
        ("            x = 1", "            x = 2", "x = 1", "x = 2"),
        ("    return 0\nx = 1", "    return 0\n\nx = 2", "x = 1", "x = 2"),
        ("    if self.empty:\n        return 0\n", "", BLOCK, ""),
        # Each of these is in the file as it is, but only as the end of its line.
        ("    x = 1", "    x = 1\n    x += 1", "x = 1", "x = 1\n        x += 1"),
        ("    return x", "    y = x\n    return y", "return x", "y = x\n        return y"),
        ("return x", "y = x\nprint(y)", "return x", "y = x\n        print(y)"),
        ("x = 1", "x = 1\n        x += 1", "x = 1", "x = 1\n        x += 1"),
        ("return x", "return x\n\n\nY = 1", "return x", "return x\n\n\nY = 1"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_that_fits_one_place_is_indented_as_that_is(old, new, was, becomes, line_end):
    wanted = TEXT.replace(was, becomes).replace("\n", line_end)
    assert edited("a.py", TEXT.replace("\n", line_end), old, new) == wanted


def test_a_file_keeps_its_tabs():
    text = "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n"
    assert edited("a.go", text, "if a {\n    b()", "if a {\n    c()") == text.replace("b()", "c()")


@pytest.mark.parametrize(
    "old",
    ["if self.is_empty():\n    return 0", "  if self.empty:\n    return 0"],
    ids=["stale", "uneven"],
)
def test_one_that_does_not_fit_is_shown_the_exact_lines(old):
    with pytest.raises(BadRequest) as caught:
        edited("a.py", TEXT, old, "pass")
    assert "lines 1 to 6" in str(caught.value) and f"\n{BLOCK}" in str(caught.value)


@pytest.mark.parametrize("old", ["b()", "if a:\n    b()"])
def test_one_that_fits_two_places_is_refused(old):
    text = "def f():\n    if a:\n        b()\n\ndef g():\n    if a:\n        b()\n"
    with pytest.raises(BadRequest, match=r"more than once, at lines \d, \d"):
        edited("a.py", text, old, "c()")
