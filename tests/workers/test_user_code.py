"""Whose code a file is decides whether a run keeps what it logs."""

import json
import sys

import pytest

from stretto.skills.registry import Registry
from stretto.workers.user_code import UserCode


@pytest.mark.parametrize("prefix", [sys.prefix, sys.base_prefix])
def test_an_application_under_pythons_prefix_is_no_library(prefix):
    assert UserCode(Registry({})).has("helpers", f"{prefix}/src/app/helpers.py")


@pytest.mark.parametrize("file", [json.__file__, pytest.__file__, "<frozen os>"])
def test_the_standard_library_and_installed_packages_are_libraries(file):
    assert not UserCode(Registry({})).has("other", file)
