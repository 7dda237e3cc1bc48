"""A mechanism as JSON. It holds only text and integers, so it means the same on every machine."""

import dataclasses
import json
from typing import Any

from veilmine.core.crypto.digest import digest
from veilmine.core.randomization.hashing import Hashed
from veilmine.core.randomization.matrices import Matrix
from veilmine.core.randomization.mechanisms import Columns, Flip, Joint, Mask, Mechanism
from veilmine.core.randomization.oracles import Direct, Unary
from veilmine.core.randomization.top_k import Question, TopK

_KINDS: dict[str, Any] = {
    "columns": Columns,
    "joint": Joint,
    "mask": Mask,
    "flip": Flip,
    "top-k": TopK,
    "question": Question,
    "direct": Direct,
    "unary": Unary,
    "hashed": Hashed,
    "matrix": Matrix,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def encode(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(encode, value))
    if type(value) not in _NAMES:
        return value
    fields = {it.name: encode(getattr(value, it.name)) for it in dataclasses.fields(value)}
    return {"kind": _NAMES[type(value)], **fields}


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(decode, value))
    if isinstance(value, dict):
        return _KINDS[value["kind"]](**{k: decode(v) for k, v in value.items() if k != "kind"})
    if not isinstance(value, str | int):
        raise TypeError
    return value


def fingerprint(mechanism: Mechanism) -> str:
    """Sent with reports, so that those of different mechanisms are never mixed by mistake."""
    return digest(json.dumps(encode(mechanism), sort_keys=True).encode())[:6].hex()
