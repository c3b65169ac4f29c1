"""Reading models from TOML files."""

import inspect
import tomllib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from spikingsorn.errors import InputError, unknown
from spikingsorn.model.model import Model
from spikingsorn.model.parts import Population, Projection, Rule
from spikingsorn.model.rules import BUILT_IN

MAX_TOML_BYTES = 1_000_000
_PACKAGE = Path(__file__).parents[1]
# A wheel maps the checkout's models/ into the package.
_SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
_TABLES = ("areas", "populations", "projections", "rules")
_OTHER_KEYS = ("extends", "without", "description", "family", "parameters", "stimulus")
_KEY = "key (parameter values go under [parameters])"


def shipped_models() -> list[str]:
    """Return the names that `load_model` knows."""
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


def load_model(source: str | PathLike[str], /, **parameters: Any) -> Model:
    """Load a shipped model by name, or a TOML file by path, and set some of its parameters.

    A model's equations are code that gets compiled and run: load only files that you trust.

    Example:
        >>> model = load_model("lazar2009", size=400, eta_stdp=0.002)
    """
    return _read(_locate(source, Path()), ()).with_parameters(**parameters)


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """Read a UTF-8 TOML file, with or without a byte-order mark."""
    if Path(path).stat().st_size > MAX_TOML_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_TOML_BYTES:,} bytes, the limit for a TOML file"
        )
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = (
            "Write numbers like 0.5 or 1e-3, "
            'and put words and quantities in straight quotes, like "20 ms"'
        )
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None


def _locate(source: str | PathLike[str], folder: Path) -> Path:
    if source in shipped_models():
        return _SHIPPED / f"{source}.toml"
    path = folder / Path(source).expanduser()
    if path.is_file():
        return path
    if path.suffix:
        raise InputError(f"there is no model file {path}")
    raise unknown("model", str(source), shipped_models())


def _read(path: Path, extended_by: tuple[Path, ...]) -> Model:
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself")
    table = read_toml(path)
    shipped = path.parent == _SHIPPED
    origin = path.name if shipped else str(path)

    def read_other(source: object) -> Model:
        return _read(_locate(str(source), path.parent), (*extended_by, path.resolve()))

    try:
        _check_shape(table)
        model = _model(table | {"name": path.stem, "origin": origin}, read_other)
    except InputError as error:
        raise type(error)(f"{origin}: {error}") from None
    return model.replace(presets=model.values) if shipped else model


def _check_shape(table: dict[str, Any]) -> None:
    for key in table.keys() - {*_TABLES, *_OTHER_KEYS}:
        raise unknown(_KEY, key, (*_OTHER_KEYS, *_TABLES))
    for key in _TABLES:
        entries = table.get(key, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InputError(f"start each of the {key} with [[{key}]], in double brackets")
    parameters, without = table.get("parameters", {}), table.get("without", [])
    if not isinstance(parameters, dict) or not isinstance(without, list):
        raise InputError('write [parameters] as a table, and `without` as a list such as ["stdp"]')


def _model(table: dict[str, Any], read_other: Callable[[object], Model]) -> Model:
    """Build a model in the order in which a file's tables depend on each other."""
    values, without = table.pop("parameters", {}), table.pop("without", [])
    areas, rules = table.pop("areas", []), table.pop("rules", [])
    populations = [Population(**entry) for entry in table.pop("populations", [])]
    projections = [Projection(**entry) for entry in table.pop("projections", [])]
    for population in populations:
        if [other.name for other in populations].count(population.name) > 1:
            raise InputError(f"{population.name!r} is defined twice")

    if "extends" in table:
        model = read_other(table.pop("extends")).replace(**table).with_populations(*populations)
    else:
        step = {"dt": values["dt"]} if "dt" in values else {}
        model = Model(**table, populations=tuple(populations), values=step)
    for area in areas:
        if area.keys() != {"name", "model"}:
            raise InputError("each of the [[areas]] has the two keys `name` and `model`")
        model = model.with_area(area["name"], read_other(area["model"]))
    model = model.with_projections(*projections).without_rules(*map(str, without))

    listed: set[tuple[str, str]] = set()
    for entry in rules:
        before, rule = entry.pop("before", None), _rule(entry)
        identity = rule.name, rule.on if rule.built_in else ""
        model = model.with_rules(rule, before=before, again=identity in listed)
        listed.add(identity)
    return model.with_parameters(**values)


def _rule(entry: dict[str, Any]) -> Rule:
    """Build a rule that is written out, or that names a built-in one with `use`."""
    if "use" not in entry:
        return Rule(**entry)
    use, name = str(entry.pop("use")), entry.pop("name", None)
    if use not in BUILT_IN:
        raise unknown("built-in rule", use, BUILT_IN)
    options = inspect.signature(BUILT_IN[use]).parameters
    for key in entry.keys() - options.keys():
        raise unknown(_KEY, key, [*options, "name"], f"rule {use!r}")
    rule = BUILT_IN[use](**entry)
    return rule if name is None else rule.replace(name=name)
