"""The URLs in settings: how an origin is read, and how any is shown."""

import re
from typing import Annotated

from pydantic import AfterValidator, HttpUrl


def _origin(text: str) -> str:
    """As a browser writes it: in lower case and ASCII, without a slash or the default port."""
    if not re.fullmatch(r"https?://[^\s/?#@*]+/?", text, re.IGNORECASE):
        raise ValueError("an origin is a scheme, one host and no path, as in https://example.com")
    return str(HttpUrl(text)).removesuffix("/")


Origin = Annotated[str, AfterValidator(_origin)]


def redacted(url: str) -> str:
    """A URL without its password or query, fit for a message."""
    return re.sub(r"(?<=://).*@", "", url).split("?")[0]
