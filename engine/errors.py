"""The errors that clients see."""

from stretto.compose.errors import StrettoError


class RunFailed(StrettoError):
    """The run ended in failure."""

    def __init__(self, kind: str, step: str, message: str, type: str = "", traceback: str = ""):
        super().__init__(kind, step, message, type, traceback)
        self.kind = kind
        #: The failed step's `id` or, without one, its path.
        self.step = step
        self.message = message
        #: The class name and the traceback of the exception behind it, if there was one.
        self.type = type
        self.traceback = traceback

    def __str__(self) -> str:
        place = f" at step {self.step}" if self.step else ""
        return f"{self.kind}{place}: {self.message}"


class RunCancelled(StrettoError):
    """The run was cancelled."""


class RunNotFound(StrettoError):
    """No run has this ID or key."""


class KeyNotFound(StrettoError):
    """No API key, or more than one, has this ID or name."""


class StepNotFound(StrettoError):
    """The run has no step with this `id` or path, or the step has not got that far."""


class CannotRewind(StrettoError):
    """The run cannot be retried, or cannot be forked at this step."""


class CannotDelete(StrettoError):
    """The run has not ended, or is a child of another."""


class InvalidAnswer(StrettoError):
    """The answer does not fit its question, or it is not clear which question is meant."""


class SignalRefused(StrettoError):
    """The signal does not fit its declared type, or the run has too many that are unread."""


class Unreachable(StrettoError):
    """Redis or the API does not answer, or Redis is full."""


class RedisRefused(StrettoError):
    """Redis answered with an error that waiting will not mend, as for a forbidden command."""


class InvalidSettings(StrettoError):
    """A variable or `stretto.toml` holds something that is not a setting's value."""


class BlobError(StrettoError):
    """A large value cannot be stored or found."""
