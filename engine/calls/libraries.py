"""Where the code is that users did not write."""

import os
import site
import sysconfig
from pathlib import Path

#: Not all of `sys.prefix`: that may be `/usr`, with the application in `/usr/src/app`.
LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)
#: How the names of such files begin. Code that has no file has a name such as `<frozen os>`.
LIBRARY_FILES = ("<", *(f"{one}{os.sep}" for one in (*LIBRARY_FOLDERS, Path(__file__).parents[2])))
