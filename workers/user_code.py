"""Tells the application's own code from that of its libraries."""

from stretto.engine.calls.libraries import LIBRARY_FILES
from stretto.skills.registry import Registry


class UserCode:
    def __init__(self, registry: Registry) -> None:
        #: For an application that is installed as its libraries are.
        self._packages = {_package(skill.module) for skill in registry.skills.values()}

    def has(self, module: str, file: str) -> bool:
        if (package := _package(module)) == "stretto":
            return False
        return package in self._packages or not file.startswith(LIBRARY_FILES)


def _package(module: str) -> str:
    return module.partition(".")[0]
