"""How far a long action has come, which its form carries from one request to the next."""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

T = TypeVar("T")


def dump_carried(progress: object) -> str:
    return TypeAdapter(type(progress)).dump_json(progress).decode()


def read_carried(kind: type[T], fields: Mapping[str, str]) -> T:
    try:
        return TypeAdapter(kind).validate_json(fields.get("progress", ""))
    except ValidationError:
        raise HTTPException(400, "That is not this page's form. Load the page again.") from None
