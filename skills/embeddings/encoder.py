"""Turns a BERT or MPNet encoder's original weights into an ONNX model.

The usual exporters need PyTorch, which is many times the size of the whole install.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

#: How many values share a scale. Fewer are more exact, and slower.
_BLOCK = 128
#: The domain of ONNX Runtime's own operators.
_RUNTIME = "com.microsoft"
#: What each kind of model calls its attention's query, key, value, output and normalization.
_ATTENTION = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}
_INPUTS = _TOKENS, _MASK, _SEGMENTS = "input_ids", "attention_mask", "token_type_ids"


def export(config_file: Path, weights_file: Path, *, int8: bool) -> bytes:
    """It gives a vector for each token or, if it is a cross-encoder, a score for a pair."""
    config = json.loads(config_file.read_bytes())
    positions = config.get("position_embedding_type", "absolute")
    kind = config.get("model_type"), config.get("hidden_act"), positions
    if kind not in [(name, "gelu", "absolute") for name in _ATTENTION]:
        raise ValueError("only a plain BERT or MPNet encoder can be exported")
    encoder = _EncoderGraph(config, load_file(weights_file), int8)
    output, shape = encoder.build(), ["texts", "tokens"]
    graph = helper.make_graph(
        encoder.nodes,
        "encoder",
        [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in _INPUTS],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        encoder.constants,
    )
    # Fixed versions, because the newest that `onnx` knows may be too new for the runtime.
    operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
    model = helper.make_model(graph, ir_version=10, opset_imports=operators)
    return bytes(model.SerializeToString())


class _EncoderGraph:
    """Each method adds nodes to the graph, and returns the name of their result."""

    def __init__(
        self, config: dict[str, Any], weights: dict[str, NDArray[Any]], int8: bool
    ) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._config = config
        self._int8 = int8
        # A model with a head keeps the encoder's weights under this prefix.
        self._weights = {name.removeprefix("bert."): value for name, value in weights.items()}
        self._is_mpnet = config["model_type"] == "mpnet"

    def build(self) -> str:
        length = self._node("Squeeze", self._node("Shape", _TOKENS, start=1))
        places = self._node("Range", 0, length, 1)
        mask = self._node("Cast", _MASK, to=TensorProto.INT32)
        bias = self._distance_bias(places) if self._is_mpnet else ""
        state = self._embeddings(places)
        for number in range(self._config["num_hidden_layers"]):
            state = self._attention(state, f"encoder.layer.{number}.attention", mask, bias)
            state = self._feed_forward(state, f"encoder.layer.{number}")
        return self._score(state) if "classifier.weight" in self._weights else state

    def _score(self, state: str) -> str:
        first_token = self._node("Gather", state, 0, axis=1)
        pooled = self._node("Tanh", self._dense(first_token, "pooler.dense"))
        return self._dense(pooled, "classifier")

    def _embeddings(self, places: str) -> str:
        # In 16 bits, because this table is most of a multilingual model.
        table = self._weight("embeddings.word_embeddings.weight").astype(np.float16)
        words = self._node("Cast", self._node("Gather", table, _TOKENS), to=TensorProto.FLOAT)
        # MPNet numbers its tokens from 2, and does not mark which text of a pair they are in.
        first = 2 if self._is_mpnet else 0
        positions = self._weight("embeddings.position_embeddings.weight")[first:]
        if not self._is_mpnet:
            segments = self._weight("embeddings.token_type_embeddings.weight")
            words = self._node("Add", words, self._node("Gather", segments, _SEGMENTS))
        placed = self._node("Gather", positions, places)
        return self._add_norm(words, placed, "embeddings.LayerNorm")

    def _distance_bias(self, places: str) -> str:
        """What MPNet adds to the attention between two tokens, for how far apart they are."""
        longest = self._config["max_position_embeddings"]
        offsets = np.arange(-longest, longest)
        # Each direction has 16 buckets: one for each distance under 8, and then two to a doubling.
        starts = [*range(1, 8), *(8 * 2 ** (np.arange(8) / 2))]
        buckets = np.digitize(abs(offsets), starts) + 16 * (offsets > 0)
        table = self._weight("encoder.relative_attention_bias.weight")[buckets].T[None]
        apart = self._node("Sub", places, self._node("Unsqueeze", places, [1]))
        return self._node("Gather", table, self._node("Add", apart, longest), axis=2)

    def _attention(self, state: str, name: str, mask: str, bias: str) -> str:
        *inputs, output, norm = (f"{name}.{one}" for one in _ATTENTION[self._config["model_type"]])
        query, key, value = (self._dense(state, one) for one in inputs)
        options = {"domain": _RUNTIME, "num_heads": self._config["num_attention_heads"]}
        attended = self._node("MultiHeadAttention", query, key, value, "", mask, bias, **options)
        return self._add_norm(state, self._dense(attended, output), norm)

    def _feed_forward(self, state: str, name: str) -> str:
        hidden = self._node("Gelu", self._dense(state, f"{name}.intermediate.dense"))
        change = self._dense(hidden, f"{name}.output.dense")
        return self._add_norm(state, change, f"{name}.output.LayerNorm")

    def _dense(self, state: str, name: str) -> str:
        weight = self._weight(f"{name}.weight")
        product = (
            self._rounded_product(state, weight)
            if self._int8
            else self._node("MatMul", state, weight.T)
        )
        return self._node("Add", product, self._weight(f"{name}.bias"))

    def _rounded_product(self, state: str, weight: NDArray[np.float32]) -> str:
        """Each block has its own scale. One for all would ruin MPNet, as a few values are huge."""
        outputs, inputs = weight.shape
        blocks = np.pad(weight, [(0, 0), (0, -inputs % _BLOCK)]).reshape(outputs, -1, _BLOCK)
        scales = np.maximum(abs(blocks).max(axis=2), 1e-12) / 127
        rounded = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        # Level 4 rounds the input to 8 bits as well, which is what saves time.
        return self._node(
            "MatMulNBits", state, rounded, scales, domain=_RUNTIME, accuracy_level=4, **shape
        )

    def _add_norm(self, state: str, change: str, name: str) -> str:
        total, epsilon = self._node("Add", state, change), self._config["layer_norm_eps"]
        scale, shift = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._node("LayerNormalization", total, scale, shift, epsilon=epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        if name not in self._weights:
            raise ValueError(f"its weights have no {name}")
        return self._weights.pop(name).astype(np.float32, copy=False)

    def _node(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """An input is an earlier result's name, "" to leave it out, or a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        result = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
