"""Which source files a process has loaded, other than those of libraries."""

import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from stretto.engine.calls.libraries import LIBRARY_FOLDERS


def project_files(error: BaseException | None = None) -> list[str]:
    """With the `error` of a failed import, also those whose import it cut short."""
    others = [Path(folder).resolve() for folder in LIBRARY_FOLDERS]
    modules = [one for one in list(sys.modules.values()) if isinstance(one, ModuleType)]
    loaded = [*(vars(module).get("__file__") for module in modules), *_files_in(error)]
    # Stretto itself may be installed from a checkout, and so not be among the libraries.
    own = f"{Path(__file__).parents[1]}{os.sep}"
    names = (name for name in loaded if name and not name.startswith((own, *map(str, others))))
    files = {Path(name).resolve() for name in names if name.endswith(".py")}
    return sorted(str(file) for file in files if not any(map(file.is_relative_to, others)))


def _files_in(error: BaseException | None) -> Iterator[str | None]:
    while error:
        yield from (frame.filename for frame in traceback.extract_tb(error.__traceback__))
        if isinstance(error, SyntaxError):
            yield error.filename
        error = error.__cause__
