"""Images travel as URLs, so that a conversation is JSON."""

import base64
import re
from pathlib import Path
from typing import TypeAlias

Image: TypeAlias = bytes | Path | str

_FORMATS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
}
DATA_URL = re.compile(rf"data:(image/(?:{'|'.join(_FORMATS)}));base64,")


def as_url(image: Image) -> str:
    """Text is never taken for a file's name: it may have come from a run's inputs."""
    if isinstance(image, Path):
        image = image.read_bytes()
    if isinstance(image, bytes):
        for name, mark in _FORMATS.items():
            if re.match(mark, image, re.DOTALL):
                return f"data:image/{name};base64,{base64.b64encode(image).decode()}"
        raise ValueError("an image must be PNG, JPEG, GIF or WebP")
    if isinstance(image, str) and (DATA_URL.match(image) or re.match(r"https?://", image)):
        return image
    raise ValueError("give an image as bytes, a pathlib.Path, or an http(s) or base64 data URL")
