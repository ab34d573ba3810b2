"""What can go wrong in the pack. Each message names the cause and the fix."""

from stretto import StrettoError


class PackError(StrettoError):
    """No retry would mend it. A skill that meets one fails with this error `kind`."""

    kind = "bad_input"


class BadRequest(PackError):
    """A folder, path, symbol, commit, report or number that was given cannot be used."""


class BadRules(PackError):
    """A file of architecture rules or of scanner rules cannot be used."""


class BadTrial(PackError):
    """A task file, a variant or a baseline makes no sense."""


class GitFailed(PackError):
    """git has refused."""


class OutOfBounds(PackError):
    """A path leads out of a workspace, or to a part of it that may not be touched."""

    kind = "permission"


class NoSandbox(PackError):
    """Code that a model may have written would run with the worker's rights."""

    kind = "permission"


class UnusableFile(PackError):
    """An index, a decision memory or a workspace is damaged, out of reach or of another format."""

    kind = "skill_error"


class NoModel(PackError):
    """An embedding model or a cross-encoder cannot be loaded."""

    kind = "skill_error"


class UnusableTask(PackError):
    """One task of a trial cannot be set up, or its tests cannot tell a solution from none."""


class ToolFailed(StrettoError):
    """ruff or a language server crashed or took too long, so nothing was checked."""
