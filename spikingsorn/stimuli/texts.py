"""Reading a text file as people save it."""

import unicodedata
from os import PathLike
from pathlib import Path

from spikingsorn.errors import InputError, require_memory

MAX_TEXT_BYTES = 500_000_000


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """Return a file's text in a plain form.

    It has Unix line ends, composed accents, no byte-order mark and no final newlines. The file is
    UTF-8 unless `encoding` names another.
    """
    size = Path(path).stat().st_size
    if size > MAX_TEXT_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit for a text is {MAX_TEXT_BYTES:,}")
    require_memory(16 * size, f"the text in {path}", "Use a shorter one")
    remedy = "Name its encoding with --encoding, such as cp1252 or utf-16"
    try:
        content = Path(path).read_text(encoding=encoding or "utf-8")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        raise InputError(
            f"{path} cannot be decoded as {encoding or 'UTF-8'}: {error}. {remedy}"
        ) from None
    if "\0" in content:
        raise InputError(
            f"{path} holds zero bytes, so it is not {encoding or 'UTF-8'} text. {remedy}"
        )
    content = unicodedata.normalize("NFC", content.removeprefix("\ufeff")).rstrip("\n")
    if not content:
        raise InputError(f"{path} is empty")
    return content
