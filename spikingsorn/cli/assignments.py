"""Arguments of the form NAME=VALUE."""

import argparse
import re
import tomllib
from contextlib import suppress
from typing import Any


def assignment(text: str) -> tuple[str, Any]:
    """Split NAME=VALUE.

    The value is read as in TOML, but a word needs no quotes and a fraction no leading zero.
    """
    name, value = _split(text)
    return name, _value(value)


def list_assignment(text: str) -> tuple[str, list]:
    """Split NAME=A,B,... or NAME=[A, B, ...]."""
    name, values = _split(text)
    if isinstance(listed := _value(values if values.startswith("[") else f"[{values}]"), list):
        return name, listed
    items = values[1:-1] if values.startswith("[") and values.endswith("]") else values
    return name, [_value(item.strip()) for item in items.split(",") if item.strip()]


def _split(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _value(text: str) -> Any:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    if re.fullmatch(r"[+-]?(\d+\.|\d*\.\d+)([eE][+-]?\d+)?", text):
        return float(text)
    return {"True": True, "False": False}.get(text, text)
