"""The one place that decides how a value is stored and restored.

Python's objects become *stored values* through `plain`: JSON, in which a decimal, a time, a UUID or
bytes is `Tagged` text. `encode` and `decode` write and read those, and `ValueReader` makes them
objects again. A value that would not come back as it left is refused.
"""

from stretto.skills.values.codec import decode, encode, exported, tags_of, to_json, with_tags
from stretto.skills.values.reading import STORED, ValueReader, explain, why_unread
from stretto.skills.values.writing import plain, typed

__all__ = [
    "STORED",
    "ValueReader",
    "decode",
    "encode",
    "explain",
    "exported",
    "plain",
    "tags_of",
    "to_json",
    "typed",
    "why_unread",
    "with_tags",
]
