"""Write a SmolLM2 checkpoint as GGUF, unquantised: `to_gguf.py FOLDER f32|f16|bf16 OUTPUT`."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import load_file

TYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
# A byte-level vocabulary writes printable bytes as themselves, and numbers the rest from 256.
PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = {chr(byte): byte for byte in PRINTABLE} | {
    chr(number): byte for number, byte in enumerate(sorted({*range(256)} - {*PRINTABLE}), 256)
}


def convert(folder: Path, precision: str, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    if config["model_type"] != "llama" or config.get("rope_scaling"):
        raise ValueError("Only the plain Llama architecture can be converted.")
    draft = output.with_suffix(".part")
    writer = gguf.GGUFWriter(draft, "llama")
    add_shape(writer, config)
    add_vocabulary(writer, config, json.loads((folder / "tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for shard in sorted(folder.glob("*.safetensors")):
        for name, weight in load_file(shard).items():
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring dimensions, and transformers a head's two halves.
                halves = weight.reshape(count, 2, -1, weight.shape[1])
                weight = halves.swapaxes(1, 2).reshape(weight.shape)
            stored = precision if weight.ndim == 2 else "f32"
            writer.add_tensor(
                names.get_name(name, try_suffixes=(".weight",)),
                weight.astype(np.float32).astype(TYPES[stored]).view(np.uint8),
                raw_dtype=gguf.GGMLQuantizationType[stored.upper()],
            )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(output)


def add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def add_vocabulary(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([token_type(token, token in special) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def token_type(token: str, special: bool) -> gguf.TokenType:
    """The server fails a request whose text is not UTF-8, so parts of characters print nothing.

    They are still sampled, and their ids still returned.
    """
    if special:
        return gguf.TokenType.CONTROL
    try:
        bytes(BYTES[symbol] for symbol in token).decode()
    except UnicodeDecodeError:
        return gguf.TokenType.UNUSED
    return gguf.TokenType.NORMAL


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
