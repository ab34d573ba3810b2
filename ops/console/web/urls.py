"""The console's own addresses."""

from urllib.parse import quote, urlencode

from stretto.compose.text import storable

PREFIX = "/console"


def url(*segments: str, **query: object) -> str:
    """Any text can be a segment or a value. An empty value is left out, and a list repeats."""
    path = "/".join(quote(storable(segment), safe="@") for segment in segments)
    given = [
        (name, storable(str(one)))
        for name, value in query.items()
        for one in (value if isinstance(value, list) else [value])
        if one
    ]
    return f"{PREFIX}/{path}" + (f"?{urlencode(given, safe='/')}" if given else "")


def local_address(address: str) -> str:
    """An address that a request gave, if it is in the console, and otherwise the first page."""
    fits = address.startswith(f"{PREFIX}/") and address.isascii() and address.isprintable()
    return address if fits else url("runs")
