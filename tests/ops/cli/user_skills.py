"""Copied into each test's folder, as a user's `skills.py`."""

import atexit
import os
import time
from pathlib import Path
from typing import Any

from stretto import Context, skill

print("noise from print")
os.write(1, b"noise from C\n")
atexit.register(print, "noise at exit")


@skill
def echo(value: Any = None):
    """Give the value back."""
    return value


@skill(requires=["admin"])
def whoami(ctx: Context):
    return ctx.tenant


@skill
def explode(message: str = "boom"):
    raise ValueError(message)


@skill
def touch(name: str):
    print(f"touching {name}")
    Path(name).touch()


@skill
def wait(ctx: Context, name: str, heed: bool = True):
    """Make the file NAME.began, and wait for the file NAME."""
    Path(f"{name}.began").touch()
    while not Path(name).exists() and not (heed and ctx.cancelled):
        time.sleep(0.01)
    return name


@skill(estimate={"usd": 0.25})
def talk(ctx: Context, text: str, name: str):
    ctx.progress(40, "thinking")
    ctx.token(text)
    return wait(ctx, name)


@skill(pool="gpu")
def render():
    return "rendered"
