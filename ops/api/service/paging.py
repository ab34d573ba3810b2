"""Lists, a page at a time."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, Field, SkipValidation

from stretto.compose.errors import InvalidInput, Problem

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: SkipValidation[Sequence[T]]
    next: str | None = Field(description="The `cursor` of the next page. Null on the last.")


def page_of(items: Sequence[T], cursor: str | None, limit: int) -> Page[T]:
    """For a list that is read whole, and grows at its end or seldom."""
    start = number_in(cursor or "0")
    end = start + limit
    return Page(items=items[start:end], next=str(end) if end < len(items) else None)


def number_in(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 16):
        raise InvalidInput([Problem("That is not a cursor.", "Pass the `next` of the last page.")])
    return int(cursor)
