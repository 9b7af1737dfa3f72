"""One file per run: float16 arrays in safetensors, with the rest as JSON in its header."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from irdnet.errors import IrdnetError
from irdnet.files import digest, write_atomic
from irdnet.study.spec import RunSpec

FORMAT = 1


@dataclass(frozen=True)
class Record:
    """Predictions, not scores. Rows follow the ids of the run's partition, in sorted order."""

    spec: dict[str, Any]
    labels: list[str]
    prior: list[float]
    history: list[dict[str, float]]  # per epoch: each loss term and the validation scores
    details: dict[str, Any]  # the axes of the optional arrays, and IRDNet's diagnostics
    provenance: dict[str, Any]  # time, memory, device, precision, versions, commit
    arrays: dict[str, np.ndarray]  # raw probabilities: validation, test, replies, hours, attack

    def probabilities(self, name: str = "test") -> np.ndarray:
        values = self.arrays[name].astype(np.float64)
        return values / values.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Store:
    folder: Path

    def path(self, spec: RunSpec) -> Path:
        name = f"{spec.split}-{spec.fold}-{spec.key}.safetensors"
        return self.folder / "runs" / spec.model / name

    def __contains__(self, spec: RunSpec) -> bool:
        return self.path(spec).exists()

    def write(self, spec: RunSpec, record: Record) -> None:
        arrays = {name: np.ascontiguousarray(a, np.float16) for name, a in record.arrays.items()}
        header = {f.name: getattr(record, f.name) for f in fields(record) if f.name != "arrays"}
        sealed = _seal(header | {"key": spec.key}, _bytes_of(arrays))
        write_atomic(self.path(spec), save(arrays, {"irdnet": json.dumps(sealed)}))

    def read(self, spec: RunSpec) -> Record:
        path = self.path(spec)
        try:
            with safe_open(path, "numpy") as file:
                arrays = file.get_tensors()
                header = _unseal(json.loads(file.metadata()["irdnet"]), path, _bytes_of(arrays))
            if header.pop("key") != spec.key:
                raise ValueError("it is another run's")
            return Record(**header, arrays=arrays)
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise _damaged(path, error) from error

    def analysis(self, name: str, inputs: object, compute: Callable[[], Any]) -> Any:
        """A JSON value computed from text, kept so that the book can be built without the text."""
        path = self.folder / "analyses" / f"{name}-{digest(inputs)}.json"
        if not path.exists():
            write_atomic(path, json.dumps(_seal(compute()), indent=1).encode() + b"\n")
        try:
            return _unseal(json.loads(path.read_bytes()), path)
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(path, error) from error


def _bytes_of(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    return {name: [array.shape, array.tobytes().hex()] for name, array in arrays.items()}


def _seal(content: Any, attached: object = None) -> dict[str, Any]:
    return {"format": FORMAT, "checksum": digest([content, attached]), "content": content}


def _unseal(sealed: dict[str, Any], path: Path, attached: object = None) -> Any:
    if sealed["format"] > FORMAT:
        raise IrdnetError(f"{path} was written by a newer irdnet. Upgrade to read it.")
    if sealed["checksum"] != digest([sealed["content"], attached]):
        raise ValueError("its checksum is wrong")
    return sealed["content"]


def _damaged(path: Path, cause: Exception) -> IrdnetError:
    return IrdnetError(
        f"The record {path} is damaged ({cause}). Restore it, or delete it to have it made again."
    )
