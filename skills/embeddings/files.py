"""Finds a model's files in a folder or on Hugging Face, and keeps the exports made from them."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

ONNX = "onnx/model.onnx"
#: After a name, each asks for an export of the model's original weights, with layers of this type.
INT8, FP32 = ":int8", ":fp32"

_WEIGHTS = "model.safetensors"
#: Raise it when `encoder.py` changes what it builds, so that earlier exports are not reused.
_EXPORT_FORMAT = 1


def model_folder(name: str, files: Sequence[str] = (ONNX,)) -> Path:
    """`name` is a folder, or a repository on Hugging Face that is downloaded if need be."""
    if name.endswith((INT8, FP32)):
        source = model_folder(name.rpartition(":")[0], [_WEIGHTS])
        folder = _exported(source, int8=name.endswith(INT8))
    elif not (folder := Path(name).expanduser()).is_dir():
        folder = _downloaded(name, files)
    if missing := [file for file in files if not (folder / file).exists()]:
        hint = f"; to run its {_WEIGHTS}, add {INT8} or {FP32}" if ONNX in missing else ""
        raise FileNotFoundError(f"it has no {missing[0]}{hint}")
    return folder.resolve()


def _downloaded(name: str, files: Sequence[str]) -> Path:
    # fastembed's own download would sleep and retry, inside a step.
    from huggingface_hub import snapshot_download

    if name.startswith((".", "/", "~")):
        raise FileNotFoundError("there is no such folder")
    patterns = ["*.json", *files]
    with suppress(FileNotFoundError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if all((folder / file).exists() for file in ("tokenizer.json", *files)):
            return folder
    return Path(snapshot_download(name, allow_patterns=patterns))


def _exported(source: Path, *, int8: bool) -> Path:
    """A folder in Hugging Face's cache, made once for each version of the source's files."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    settings = sorted([*source.glob("*.json"), *source.glob("1_Pooling/*.json")])
    cache = cached_assets_path("stretto", "int8" if int8 else "fp32")
    folder = cache / _version([source / _WEIGHTS, *settings])
    # Before the lock, which a read-only cache would refuse.
    if folder.exists():
        return folder
    # A worker's processes all get here at once, and an export takes much memory.
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            # Under another name until it is whole, in case this process is killed.
            partial = folder.with_suffix(".partial")
            _write_export(source, settings, partial, int8=int8)
            partial.rename(folder)
    return folder


def _write_export(source: Path, settings: Sequence[Path], folder: Path, *, int8: bool) -> None:
    from stretto.skills.embeddings.encoder import export

    contents = {folder / file.relative_to(source): file.read_bytes() for file in settings}
    contents[folder / ONNX] = export(source / "config.json", source / _WEIGHTS, int8=int8)
    for file, content in contents.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def _version(files: Sequence[Path]) -> str:
    """By content, so that a cache that is copied to another machine stays valid."""
    digest = hashlib.sha256(bytes([_EXPORT_FORMAT]))
    for file in files:
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:32]
