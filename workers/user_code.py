"""Tells the application's own code from that of its libraries."""

import os
import site
import sysconfig

from stretto.skills.registry import Registry


def library_folders() -> list[str]:
    """Not all of `sys.prefix`: that may be `/usr`, with the application in `/usr/src/app`."""
    return [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


class UserCode:
    def __init__(self, registry: Registry) -> None:
        #: For an application that is installed as its libraries are.
        self._packages = {_package(skill.module) for skill in registry.skills.values()}
        # Code that has no file has a name such as `<frozen os>`.
        self._libraries = ("<", *(folder + os.sep for folder in library_folders()))

    def has(self, module: str, file: str) -> bool:
        if (package := _package(module)) == "stretto":
            return False
        return package in self._packages or not file.startswith(self._libraries)


def _package(module: str) -> str:
    return module.partition(".")[0]
