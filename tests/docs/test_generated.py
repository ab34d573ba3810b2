"""The generated pages say what the code says today."""

import pytest

from scripts.reference import MODULES, path_of, render


@pytest.mark.parametrize("name", MODULES)
def test_a_generated_page_is_current(name):
    assert path_of(name).read_text("utf-8") == render(name), "Run `make docs`."
