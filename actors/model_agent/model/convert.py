"""Turn a SmolLM release's safetensors into a 4-bit GGUF."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gguf
import msgspec
from gguf import GGMLQuantizationType as Precision
from msgspec import Struct

from actors.model_agent.model import weights

#: Architecture and pre-tokenizer. A wrong pre-tokenizer would degrade the model with no error.
_FAMILIES = {"llama": ("llama", "smollm"), "smollm3": ("smollm3", "smaug-bpe")}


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


def convert(folder: Path, target: Path, on_progress: Callable[[int, int], None]) -> None:
    config = msgspec.json.decode((folder / "config.json").read_bytes(), type=_Config)
    architecture, pre_tokenizer = _FAMILIES[config.model_type]
    writer = gguf.GGUFWriter(None, architecture)
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, folder, pre_tokenizer)
    tensors = [(it, _precision(it)) for it in weights.tensors_in(folder)]
    read = partial(_reordered, config)
    weights.write(writer, tensors, config.num_hidden_layers, target, on_progress, read)


def _precision(tensor: weights.Tensor) -> Precision:
    if len(tensor.shape) == 1:
        return Precision.F32
    return Precision.Q8_0 if "embed" in tensor.name or "lm_head" in tensor.name else Precision.Q4_0


def _describe_network(writer: gguf.GGUFWriter, config: _Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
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


def _reordered(config: _Config, tensor: weights.Tensor) -> weights.Array:
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    if count := heads.get(tensor.name.split(".")[-2]):
        # llama.cpp rotates neighbouring pairs, where the original rotates a head's two halves.
        return tensor.read().reshape(count, 2, -1, tensor.shape[-1]).swapaxes(1, 2)
    return tensor.read()
