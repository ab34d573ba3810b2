"""The one way to say that an optional part of Stretto is not installed."""

import shlex
import sys
from importlib.util import find_spec

from stretto.skills.errors import Refused


class MissingExtra(Refused):
    """Something needs an extra that is not installed. A step that meets this is not retried."""

    def __init__(self, feature: str, extra: str) -> None:
        message = f"{feature} needs the extra `{extra}`. Install it with: {_installer(extra)}"
        super().__init__(message, "skill_error")
        self.extra = extra
        self.args = feature, extra  # From which pickle makes it again, in another process.

    def __str__(self) -> str:
        return self.message


def _installer(extra: str) -> str:
    """Names this interpreter, whose installer finds Stretto there and adds only what it lacks.

    So the command works for a clone, a wheel and a git URL alike. A bare `pip` could belong to
    another environment, and would then look for the name in an index.
    """
    python, wanted = sys.executable, f"stretto[{extra}]"
    if find_spec("pip"):
        return shlex.join([python, "-m", "pip", "install", wanted])
    return shlex.join(["uv", "pip", "install", "--python", python, wanted])
