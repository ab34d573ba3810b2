"""Models whose name ends in `:int8` or `:fp32`, which are exported from their original weights."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from huggingface_hub import cached_assets_path
from safetensors.numpy import load_file, save_file

from stretto import EmbeddingModel, model_folder
from stretto.skills.embeddings import encoder

pytestmark = pytest.mark.heavy

BERT = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
#: The second has tokens further apart than MPNet tells distances.
TEXTS = ["will it rain tomorrow", "How many eggs go into a sponge cake? " * 20, "내일 날씨는 어때"]


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A user's folder with the first layer of a model, and an empty cache for its exports."""
    assets = partial(cached_assets_path, assets_dir=tmp_path / "assets")
    monkeypatch.setattr("huggingface_hub.cached_assets_path", assets)
    folder = shutil.copytree(model_folder(BERT, ["model.safetensors"]), tmp_path / "model")
    configure(folder, num_hidden_layers=1)
    return folder


def configure(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(("layers", "cosine"), [("int8", 0.998), ("fp32", 0.99999)])
def test_bert_gives_the_vectors_of_its_published_export(layers, cosine):
    ours, theirs = (
        EmbeddingModel(name, threads=1).embed(TEXTS)
        for name in (f"{BERT}:{layers}", "Xenova/all-MiniLM-L6-v2")
    )
    assert (ours * theirs).sum(axis=1).min() > cosine


def test_mpnet_gives_the_vectors_of_pytorch_whatever_is_embedded_with_them():
    # Every 64th value, from transformers' AutoModel with mean pooling, at unit length.
    expected = [
        [-38, 10, 22, -6, 56, -13, 15, -18, -27, -42, 10, -25],
        [-14, 16, -42, -11, -23, 32, -44, 10, 23, -46, 26, -42],
    ]
    model = EmbeddingModel(f"{MPNET}:int8", threads=1)
    together = model.embed(TEXTS)
    np.testing.assert_allclose(together[:2, ::64], np.array(expected) / 1000, atol=0.005)
    np.testing.assert_array_equal(together[0], model.embed(TEXTS[:1])[0])


def test_an_export_is_made_once_for_each_version_of_the_files(source, tmp_path, monkeypatch):
    made, export = [], encoder.export
    monkeypatch.setattr(encoder, "export", lambda *a, **k: made.append(a) or export(*a, **k))
    with ThreadPoolExecutor(4) as pool:
        [first] = set(pool.map(model_folder, [f"{source}:int8"] * 4))
    moved = source.rename(tmp_path / "moved")
    assert (model_folder(f"{moved}:int8"), len(made)) == (first, 1)

    before = EmbeddingModel(f"{moved}:int8").embed(TEXTS[:1])
    weights = load_file(moved / "model.safetensors")
    weights["encoder.layer.0.output.LayerNorm.bias"] += 1
    save_file(weights, moved / "model.safetensors")
    assert (before @ EmbeddingModel(f"{moved}:int8").embed(TEXTS[:1]).T).item() < 0.9


def test_an_export_that_was_cut_short_is_not_used(source, monkeypatch):
    def fill_the_disk(file, content):
        with file.open("wb") as opened:
            opened.write(content[:1000] if file.suffix == ".onnx" else content)
        if file.suffix == ".onnx":
            raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("pathlib.Path.write_bytes", fill_the_disk)
        model_folder(f"{source}:int8")
    assert EmbeddingModel(f"{source}:int8").embed(["rain"]).shape == (1, 384)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "roberta"}, "only a plain BERT or MPNet"),
        ({"hidden_act": "relu"}, "only a plain BERT or MPNet"),
        ({"position_embedding_type": "relative_key"}, "only a plain BERT or MPNet"),
        ({"num_hidden_layers": 7}, "have no encoder.layer.6"),
    ],
)
def test_a_model_of_another_kind_is_refused(source, change, message):
    configure(source, **change)
    with pytest.raises(ValueError, match=message):
        EmbeddingModel(f"{source}:int8")


def test_a_model_with_no_onnx_file_is_told_the_suffix(source):
    with pytest.raises(FileNotFoundError, match="add :int8 or :fp32"):
        EmbeddingModel(str(source))
