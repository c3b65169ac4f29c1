"""The base of every declaration: frozen, validated, and with errors that name the key."""

from typing import Annotated, Any, Self

import pydantic
from pydantic.alias_generators import to_snake

from spikingsorn.errors import InputError, unknown
from spikingsorn.units import as_text

# Names end up in generated code, so they are plain identifiers.
Name = Annotated[
    str, pydantic.StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=120)
]

# Wherever a declaration takes a quantity, it takes Brian2's own too, and keeps it as text.
_WITH_QUANTITIES = pydantic.BeforeValidator(as_text)
Expression = Annotated[str, _WITH_QUANTITIES]
Amount = Annotated[float | str, _WITH_QUANTITIES]
Interval = Annotated[int | str, _WITH_QUANTITIES]


class Declaration(
    pydantic.BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
):
    """A frozen object that can be written in Python, TOML or JSON."""

    def __init__(self, **fields: Any) -> None:
        kind = to_snake(type(self).__name__).replace("_", " ")
        where = f"{kind} {fields['name']!r}" if "name" in fields else kind
        for key in fields.keys() - type(self).model_fields.keys():
            raise unknown("key", key, type(self).model_fields, where)
        try:
            super().__init__(**fields)
        except pydantic.ValidationError as error:
            problem = error.errors()[-1]
            if problem["type"] == "value_error":
                raise InputError(str(problem["ctx"]["error"])) from None
            key = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
            if problem["type"] == "missing":
                raise InputError(f"{where}: add the key {key!r}") from None
            if problem["type"] == "string_pattern_mismatch":
                problem["msg"] = "use letters, digits and underscores, starting with a letter"
            raise InputError(f"{where}: {key} = {problem['input']!r}: {problem['msg']}") from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some fields changed."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**(fields | changes))
