"""The generated pages say what the code says today."""

import pytest

from scripts.reference import MODULES, path_of, render
from scripts.reference._markdown import table


@pytest.mark.parametrize("name", MODULES)
def test_a_generated_page_is_current(name):
    assert path_of(name).read_text("utf-8") == render(name), "Run `make docs`."


@pytest.mark.parametrize("name", ["commands", "http", "metrics", "settings"])
def test_each_row_has_its_meaning(name):
    assert table(["Name", "Meaning"], [("new", "")]).endswith("|  |")
    assert not [line for line in render(name).splitlines() if line.endswith("|  |")]


def test_no_http_reply_is_left_with_the_default_description():
    assert "Successful Response" not in render("http")
