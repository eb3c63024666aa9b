"""Read a publisher's safetensors and write them into a GGUF, a block of rows at a time."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import msgspec
import numpy as np
from gguf import GGMLQuantizationType as Precision
from msgspec import Struct

from protocol.errors import Code, HiroError

Array = np.ndarray[Any, Any]

_STORED_AS = {"BF16": "<u2", "F32": "<f4"}
_ROWS_AT_A_TIME = 256


class Tensor(Struct):
    name: str
    file: Path
    offset: int
    shape: tuple[int, ...]
    dtype: str

    def read(self) -> Array:
        if self.dtype not in _STORED_AS:
            raise HiroError(Code.MODEL, f"Cannot convert {self.name}: it is in {self.dtype}.")
        count = math.prod(self.shape)
        return np.fromfile(self.file, _STORED_AS[self.dtype], count, offset=self.offset)


def tensors_in(folder: Path) -> Iterator[Tensor]:
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            index = msgspec.json.decode(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        index.pop("__metadata__", None)
        for name, it in index.items():
            yield Tensor(name, path, start + it["data_offsets"][0], tuple(it["shape"]), it["dtype"])


def write(
    writer: gguf.GGUFWriter,
    tensors: Sequence[tuple[Tensor, Precision]],
    layers: int,
    target: Path,
    on_progress: Callable[[int, int], None],
    read: Callable[[Tensor], Array] = Tensor.read,
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[writer.arch.upper()], layers)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(layers)
    for tensor, precision in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, precision))
        name = str(names.get_name(tensor.name, (".weight", ".bias")))
        writer.add_tensor_info(name, tensor.shape, np.dtype("f4"), size, precision)
    draft = target.with_suffix(".part")
    writer.write_header_to_file(draft)
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (tensor, precision) in enumerate(tensors):
        on_progress(done, len(tensors))
        writer.write_tensor_data(_quantized(read(tensor).reshape(-1, tensor.shape[-1]), precision))
    writer.close()
    with draft.open("r+b") as file:
        os.fsync(file.fileno())  # The weights are deleted next, so this must outlast a power cut.
    draft.replace(target)


def _quantized(rows: Array, precision: Precision) -> Array:
    blocks = np.split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME))
    return np.concatenate([gguf.quantize(_floats(block), precision) for block in blocks])


def _floats(block: Array) -> Array:
    """Convert BF16, which is the upper half of a 32-bit float, to float32."""
    return block if block.dtype.kind == "f" else (block.astype(np.uint32) << 16).view(np.float32)
