"""Typed records as JSON values, and back. Their annotations say what is valid."""

import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from apical.core.errors import ApicalError, LaterReleaseError


def as_json(record: object) -> Any:
    """A record as JSON values, with its arrays as lists."""
    return msgspec.json.decode(as_raw(record))


def as_raw(record: object) -> msgspec.Raw:
    """A record as JSON text, in which NaN is `null`."""
    return msgspec.Raw(msgspec.json.encode(record, enc_hook=lambda array: array.tolist()))


def from_json[T](values: Any, kind: type[T]) -> T:
    """The record that JSON values hold; `ValueError` if they hold none. Arrays may be arrays."""
    return msgspec.convert(values, kind, dec_hook=_array, str_keys=True)


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """A JSON file of ours, unless its format is later than `version`."""
    name = f"{path.parent.name}/{path.name}"
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored["format_version"] > version:
            raise LaterReleaseError(f"{name} is from a later release; upgrade Apical")
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        raise ApicalError(f"{name} is missing or damaged; restore it, or move it away") from None
    return stored


def _array(_: type, values: Any) -> Any:
    return values if isinstance(values, np.ndarray) else np.array(values, float)
