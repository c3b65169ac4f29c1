"""The check that these experiments' settings share."""

from spikingsorn.errors import whole_number
from spikingsorn.experiments import Options


def check_lengths(options: Options, **shortest: int) -> None:
    """Refuse a whole-number setting below 1, or below its value in `shortest`.

    No phase of a protocol may be empty.
    """
    for name, value in options.settings.items():
        if isinstance(value, int):
            whole_number(value, f"the setting {name}", shortest.get(name, 1))
