"""Sentence embeddings by an ONNX model, from the Hugging Face hub or from a folder."""

import json
import os
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.common.cache import cached_file
from jester_eval.common.digests import digest, file_digest
from jester_eval.common.errors import UserError, describe
from jester_eval.common.progress import progress

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_EXTERNAL_WEIGHTS = tuple(f"{name}{ending}" for name in _WEIGHTS for ending in ("_data*", ".data"))
"""A model.onnx holds 2 GB at most, so a large model keeps its weights in files beside it."""
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_EXAMPLE = "Xenova/all-MiniLM-L6-v2"
_BATCH = 16


@lru_cache(maxsize=1)
def embedded(texts: tuple[str, ...], model: str) -> Floats:
    """Return a unit vector for each text: the mean of its tokens' vectors, or zeros if it is empty. Cached on disk."""
    if not find_spec("fastembed"):
        raise UserError("model.embedding needs an extra. In the project's folder, run: pip install -e '.[embeddings]'")
    folder = _folder(model)
    files = [name for name in (*_WEIGHTS, *_SETTINGS) if (folder / name).is_file()]
    if not set(files) & set(_WEIGHTS) or not set(files) >= set(_SETTINGS[:2]):
        raise UserError(
            f"model.embedding={model} lacks one of {_WEIGHTS[0]}, config.json and tokenizer.json. "
            f"Name an ONNX build of a sentence embedding, such as {_EXAMPLE}."
        )
    external = [path for pattern in _EXTERNAL_WEIGHTS for path in sorted(folder.glob(pattern))]
    contents = [file_digest(path) for path in (*map(folder.joinpath, files), *external)]
    name = f"embedding-{digest(texts, contents)}.npy"
    return cached_file(name, lambda: _embed(texts, model, folder, files[0]), np.load, np.save)


def _embed(texts: tuple[str, ...], model: str, folder: Path, weights: str) -> Floats:
    try:
        vectors = np.array(list(progress(_encoder(folder, weights).embed(texts, _BATCH), "embedding", len(texts))))
    except Exception as error:  # The runtime and the tokeniser raise kinds of their own.
        raise UserError(f"model.embedding={model} does not run ({describe(error)}). Try {_EXAMPLE}.") from error
    vectors[[not text for text in texts]] = 0
    return vectors


def _folder(model: str) -> Path:
    """Return the folder of an embedding model, and download it from the hub if `model` is no local folder."""
    from huggingface_hub import snapshot_download

    if (folder := Path(model).expanduser()).is_dir():
        return folder
    try:
        return Path(snapshot_download(model, allow_patterns=[*_WEIGHTS, *_EXTERNAL_WEIGHTS, *_SETTINGS]))
    except Exception as error:  # The hub's and its HTTP client's kinds share no other base.
        raise UserError(
            f"model.embedding={model} is no folder, and the Hugging Face hub did not give it ({type(error).__name__}). "
            f"Check the name, or on a machine that is online run `hf download {model} {_WEIGHTS[0]} "
            f"{' '.join(_SETTINGS)} --local-dir FOLDER`, copy that folder here and set model.embedding=FOLDER."
        ) from error


@cache
def _encoder(folder: Path, weights: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Older releases of fastembed leave ONNX Runtime's on.
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name, width = f"jester-eval/{digest(str(folder))}", json.loads((folder / "config.json").read_bytes())["hidden_size"]
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), width, model_file=weights)
    return TextEmbedding(name, specific_model_path=str(folder), local_files_only=True)
