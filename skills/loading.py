"""Imports users' skill modules, and the packs that are installed."""

import importlib
import importlib.metadata
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from stretto.compose.hints import nearest
from stretto.skills.declare import declarations, record_skill
from stretto.skills.errors import InvalidSkill
from stretto.skills.registry import Registry
from stretto.skills.settings import SkillSettings

PACKS = "stretto.packs"
DJANGO = "DJANGO_SETTINGS_MODULE"
#: Before a source that is a Celery app, named as for `celery -A`.
CELERY_APP = "celery:"


def load(
    sources: Iterable[str | os.PathLike[str]], settings: SkillSettings | None = None
) -> Registry:
    """The registry of the packs and these sources: modules' names, `.py` files and Celery apps."""
    names = [os.fspath(source) for source in sources]
    # First, since a Django project names its settings where it creates its app.
    apps = {name: celery_app(name) for name in names if name.startswith(CELERY_APP)}
    if uses_django():
        _set_up_django()
    packs = load_packs()
    if settings and settings.mcp:
        from stretto.skills.builtin.mcp import declare_mcp_tools

        declare_mcp_tools(settings)
    for source in names:
        with _explained(source):
            if source in apps:
                _application().import_tasks(apps[source])
            elif source.endswith(".py"):
                _import_file(Path(source))
            else:
                _import_module(source)
    for source, app in apps.items():  # Last, since any module may give a task a skill's options.
        with _explained(source):
            for task in _application().tasks_of(app):
                record_skill(task)
    return Registry.of(declarations(), packs)


def celery_app(source: str) -> Any:
    _add_to_path(Path.cwd())
    with _explained(name := source.removeprefix(CELERY_APP)):
        return _application().find(name)


def _application() -> ModuleType:
    from stretto.skills.celery import application  # Most commands never need Celery.

    return application


def load_packs() -> list[str]:
    """Import every pack, and return their modules' names."""
    entries = importlib.metadata.entry_points(group=PACKS)
    for entry in entries:
        with _explained(f"the pack '{entry.name}'"):
            entry.load()
    return [entry.module for entry in entries]


def uses_django() -> bool:
    return bool(os.environ.get(DJANGO) and importlib.util.find_spec("django"))


def _set_up_django() -> None:
    """Models cannot be imported before this."""
    import django
    from django.apps import apps

    if apps.loading or apps.ready:
        return
    _add_to_path(Path.cwd())
    try:
        django.setup()
    except Exception as error:
        raise InvalidSkill(
            f"Django cannot be set up: {type(error).__name__}: {str(error).rstrip('.')}. Check "
            f"{DJANGO}, which is '{os.environ[DJANGO]}', and run this in the project's folder."
        ) from error


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_module(name: str) -> None:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
        file = f"{name.rstrip('/')}.py"
        fix = f"Did you mean {file!r}?" if Path(file).is_file() else "Give one of those."
        raise InvalidSkill(f"{name!r} is neither a .py file nor a module name. {fix}")
    _add_to_path(Path.cwd())
    importlib.import_module(name)


def _import_file(path: Path) -> None:
    if not path.is_file():
        hint = nearest(path.name, (other.name for other in path.parent.glob("*.py")))
        raise InvalidSkill(f"{path}: no such file. {hint or 'Give a .py file or a module name.'}")
    path = path.resolve()
    _add_to_path(path.parent)
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return
        name += "_"  # Two folders may each have a skills.py.
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


@contextmanager
def _explained(source: str) -> Iterator[None]:
    """Turn whatever an import raises into one line that names the place."""
    try:
        yield
    except InvalidSkill:
        raise
    except SyntaxError as error:
        place = f"{error.filename or source}:{error.lineno or 1}"
        is_encoding = re.search("null bytes|codec can't decode|Non-UTF-8", error.msg)
        fix = "Save the file as UTF-8." if is_encoding else "Fix this Python file."
        raise InvalidSkill(f"{place}: {error.msg}. {fix}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.name == "<module>"]
        if not own and isinstance(error, ModuleNotFoundError):
            raise InvalidSkill(f"{source}: {error}. Give a .py file or a module name.") from error
        place = f"{own[0].filename}:{own[0].lineno}" if own else source
        raise InvalidSkill(
            f"{place}: importing {source} raised {type(error).__name__}: {error}"
        ) from error
