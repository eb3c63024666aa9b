"""Turn a SmolLM release's safetensors into a 4-bit GGUF, a block of rows at a time."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import msgspec
import numpy as np
from gguf import GGMLQuantizationType as Precision
from msgspec import Struct

from protocol.errors import Code, HiroError

#: Architecture and pre-tokenizer. A wrong pre-tokenizer would degrade the model with no error.
_FAMILIES = {"llama": ("llama", "smollm"), "smollm3": ("smollm3", "smaug-bpe")}
_ROWS_AT_A_TIME = 256


class _Config(Struct):
    model_type: str
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    hidden_size: int
    intermediate_size: int
    max_position_embeddings: int
    rope_theta: float
    rms_norm_eps: float
    vocab_size: int
    bos_token_id: int
    eos_token_id: int


class _AddedToken(Struct):
    id: int
    content: str
    special: bool


class _Pieces(Struct):
    vocab: dict[str, int]
    merges: list[str | list[str]]


class _Tokenizer(Struct):
    model: _Pieces
    added_tokens: list[_AddedToken]


class _Tensor(Struct):
    name: str
    file: Path
    offset: int
    shape: tuple[int, ...]

    @property
    def precision(self) -> Precision:
        if len(self.shape) == 1:
            return Precision.F32
        return Precision.Q8_0 if "embed" in self.name or "lm_head" in self.name else Precision.Q4_0


def convert(folder: Path, target: Path, on_progress: Callable[[int, int], None]) -> None:
    config = msgspec.json.decode((folder / "config.json").read_bytes(), type=_Config)
    architecture, pre_tokenizer = _FAMILIES[config.model_type]
    draft = target.with_suffix(".part")
    writer = gguf.GGUFWriter(draft, architecture)
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, folder, pre_tokenizer)
    tensors = list(_tensors(folder))
    names = gguf.get_tensor_name_map(
        gguf.MODEL_ARCH[architecture.upper()], config.num_hidden_layers
    )
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.precision))
        name = str(names.get_name(tensor.name, (".weight",)))
        writer.add_tensor_info(name, tensor.shape, np.dtype("f4"), size, tensor.precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors):
        on_progress(done, len(tensors))
        writer.write_tensor_data(_quantized(tensor, config))
    writer.close()
    with draft.open("r+b") as file:
        os.fsync(file.fileno())  # The weights are deleted next, so this must outlast a power cut.
    draft.replace(target)


def _describe_network(writer: gguf.GGUFWriter, config: _Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_rope_dimension_count(config.hidden_size // config.num_attention_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _describe_tokenizer(writer: gguf.GGUFWriter, config: _Config, folder: Path, pre: str) -> None:
    tokenizer = msgspec.json.decode((folder / "tokenizer.json").read_bytes(), type=_Tokenizer)
    tokens = {id_: (text, gguf.TokenType.NORMAL) for text, id_ in tokenizer.model.vocab.items()}
    for added in tokenizer.added_tokens:
        kind = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
        tokens[added.id] = (added.content, kind)
    table = [
        tokens.get(it, (f"[PAD{it}]", gguf.TokenType.UNUSED)) for it in range(config.vocab_size)
    ]
    merges = [it if isinstance(it, str) else " ".join(it) for it in tokenizer.model.merges]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([text for text, _ in table])
    writer.add_token_types([kind for _, kind in table])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)
    if (template := folder / "chat_template.jinja").exists():
        writer.add_chat_template(template.read_text(encoding="utf-8"))
    else:
        options = msgspec.json.decode((folder / "tokenizer_config.json").read_bytes())
        writer.add_chat_template(options["chat_template"])


def _tensors(folder: Path) -> Iterator[_Tensor]:
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            index = msgspec.json.decode(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        for name, entry in index.items():
            if name == "__metadata__":
                continue
            if entry["dtype"] != "BF16":
                raise HiroError(Code.MODEL, f"Cannot convert {name}: it is not in BF16.")
            yield _Tensor(name, path, start + entry["data_offsets"][0], tuple(entry["shape"]))


def _quantized(tensor: _Tensor, config: _Config) -> np.ndarray[Any, Any]:
    weights = np.fromfile(tensor.file, "<u2", math.prod(tensor.shape), offset=tensor.offset)
    width = tensor.shape[-1]
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    if count := heads.get(tensor.name.split(".")[-2]):
        # llama.cpp rotates neighbouring pairs, where the original rotates a head's two halves.
        weights = weights.reshape(count, 2, -1, width).swapaxes(1, 2)
    rows = weights.reshape(-1, width)
    blocks = np.split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME))
    # BF16 is the upper half of a 32-bit float.
    floats = ((block.astype(np.uint32) << 16).view(np.float32) for block in blocks)
    return np.concatenate([gguf.quantize(block, tensor.precision) for block in floats])
