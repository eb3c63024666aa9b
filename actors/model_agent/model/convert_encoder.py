"""Turn the embedding model's safetensors, a BERT with a unigram tokenizer, into an 8-bit GGUF."""

from collections.abc import Callable
from pathlib import Path

import gguf
import msgspec
from gguf import GGMLQuantizationType as Precision
from msgspec import Struct

from actors.model_agent.model import weights

_UNUSED = ("pooler.", "embeddings.position_ids")


class _Config(Struct):
    num_hidden_layers: int
    num_attention_heads: int
    hidden_size: int
    intermediate_size: int
    max_position_embeddings: int
    layer_norm_eps: float
    vocab_size: int
    type_vocab_size: int


class _Unigram(Struct):
    unk_id: int
    vocab: list[tuple[str, float]]


class _Normalizer(Struct):
    precompiled_charsmap: bytes


class _AddedToken(Struct):
    id: int
    content: str


class _Tokenizer(Struct):
    model: _Unigram
    normalizer: _Normalizer
    added_tokens: list[_AddedToken]


def convert(folder: Path, target: Path, on_progress: Callable[[int, int], None]) -> None:
    config = msgspec.json.decode((folder / "config.json").read_bytes(), type=_Config)
    writer = gguf.GGUFWriter(None, "bert")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, folder)
    used = (it for it in weights.tensors_in(folder) if not it.name.startswith(_UNUSED))
    tensors = [(it, _precision(it)) for it in used]
    weights.write(writer, tensors, config.num_hidden_layers, target, on_progress)


def _precision(tensor: weights.Tensor) -> Precision:
    is_only_added = len(tensor.shape) == 1 or "position" in tensor.name or "type" in tensor.name
    return Precision.F32 if is_only_added else Precision.Q8_0


def _describe_network(writer: gguf.GGUFWriter, config: _Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)


def _describe_tokenizer(writer: gguf.GGUFWriter, config: _Config, folder: Path) -> None:
    tokenizer = msgspec.json.decode((folder / "tokenizer.json").read_bytes(), type=_Tokenizer)
    special = {it.content: it.id for it in tokenizer.added_tokens}
    pieces = tokenizer.model.vocab
    spare = range(len(pieces), config.vocab_size)  # The weights have rows that no piece names.
    kinds = [gguf.TokenType.NORMAL] * len(pieces) + [gguf.TokenType.CONTROL] * len(spare)
    for id_ in special.values():
        kinds[id_] = gguf.TokenType.CONTROL
    kinds[tokenizer.model.unk_id] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")  # llama.cpp's name for any unigram tokenizer.
    writer.add_token_list([text for text, _ in pieces] + [f"[PAD{it}]" for it in spare])
    writer.add_token_scores([score for _, score in pieces] + [0.0] * len(spare))
    writer.add_token_types(kinds)
    writer.add_token_type_count(config.type_vocab_size)
    writer.add_precompiled_charsmap(tokenizer.normalizer.precompiled_charsmap)
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(special["<s>"])
    writer.add_eos_token_id(special["</s>"])
    writer.add_pad_token_id(special["<pad>"])
    writer.add_unk_token_id(tokenizer.model.unk_id)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
