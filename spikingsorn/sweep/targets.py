"""What a sweep can measure: a function, a function in a file, an experiment or a model."""

import annotationlib
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import spikingsorn as ss
from spikingsorn import experiments
from spikingsorn.errors import InputError, unknown
from spikingsorn.model.files import shipped_models
from spikingsorn.runtime.inputs import InputFiles
from spikingsorn.sweep.identity import contents
from spikingsorn.sweep.models import ModelTarget


class Target(Protocol):
    """Something to call at each point, which can tell beforehand whether it takes a parameter."""

    def __call__(self, *, seed: int, **parameters: Any) -> Any: ...

    def adapt(self, name: str, value: Any) -> Any:
        """Return `value` as the parameter `name` takes it, or raise an `InputError`."""

    def identity(self) -> Any:
        """Return what tells this target from another, wherever its files lie."""


def as_target(target: Any, given: InputFiles) -> Target:
    """Return the `Target` for what `run_sweep` was given.

    That is a function, "file.py:function", an experiment's name, a model, a network or a file.
    """
    if isinstance(target, FunctionTarget):
        return target.reading(given)
    if isinstance(target, ss.Model | ss.Network):
        return ModelTarget.of(target, given)
    if callable(target):
        return FunctionTarget.of(target).reading(given)
    name = str(target)
    if ".py:" in name or name.endswith(".py"):
        return FunctionTarget.in_file(name).reading(given)
    if name in experiments.EXPERIMENTS:
        return ExperimentTarget.of(name, given)
    if Path(name).suffix.lower() in (".h5", ".hdf5"):
        return ModelTarget.of(ss.Network.load(name), given)
    if name in shipped_models() or Path(name).suffix:
        return ModelTarget.of(ss.load_model(name), given)
    raise unknown("model or experiment", name, [*shipped_models(), *experiments.EXPERIMENTS])


def _only_files(given: InputFiles, reader: str) -> tuple[Path, ...]:
    if given.symbols or given.direct or given.hold != 1:
        raise InputError(
            f"symbols, direct and hold say how a model is shown its input; {reader} reads its own"
        )
    return tuple(path.resolve() for path in given.paths)


def _kind(parameter: inspect.Parameter) -> str:
    """Return the name of a parameter's type, by its annotation or else by its default."""
    if parameter.annotation is parameter.empty:
        return type(parameter.default).__name__
    return str(parameter.annotation)


@dataclass(frozen=True)
class FunctionTarget:
    """A user's function. `kinds` holds its keywords, each with the name of its type."""

    function: Callable[..., Any]
    kinds: dict[str, str]
    takes_any: bool
    required: tuple[str, ...]
    inputs: tuple[Path, ...] = ()

    @classmethod
    def of(
        cls, function: Callable[..., Any], stand_in: Callable[..., Any] | None = None
    ) -> FunctionTarget:
        """Read the keywords from the signature of `function`. Workers call any `stand_in`."""
        # An annotation may name what is imported for a type checker only.
        signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
        declared = signature.parameters.values()
        keywords = [p for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        kinds = {p.name: _kind(p) for p in keywords}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in declared)
        if "seed" not in kinds and not takes_any:
            raise InputError("the function must take a parameter named `seed`")
        required = tuple(p.name for p in keywords if p.default is p.empty and p.name != "seed")
        return cls(stand_in or function, kinds, takes_any, required)

    @classmethod
    def in_file(cls, address: str) -> FunctionTarget:
        """Return the function that "file.py:function" names."""
        file, _, name = address.rpartition(":")
        if not file.endswith(".py") or not name:
            raise InputError(f"name the function too: {address.rstrip(':')}:FUNCTION")
        path = Path(file).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"there is no file {file}")
        script = _Script(str(path), path.read_bytes(), name)
        try:
            functions = {key: value for key, value in script.run().items() if callable(value)}
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            where = f", line {lines[-1]}" if lines else ""
            raise InputError(f"{file}{where}: {type(error).__name__}: {error}") from error
        if name not in functions:
            raise unknown("function", name, functions, file)
        return cls.of(functions[name], script)

    def reading(self, given: InputFiles) -> FunctionTarget:
        """Return the target with the data files that must stay the same for it to be resumed."""
        if given.encoding:
            raise InputError("a function opens its own files, so it takes no encoding")
        return replace(self, inputs=_only_files(given, "a function"))

    def identity(self) -> Any:
        if isinstance(self.function, _Script):
            return self.function.source, self.function.name, contents(self.inputs)
        # A function from a module is pickled by its name alone.
        return self.function, getattr(self.function, "__code__", None), contents(self.inputs)

    def __call__(self, *, seed: int, **parameters: Any) -> Any:
        return self.function(seed=seed, **parameters)

    def adapt(self, name: str, value: Any) -> Any:
        if name not in self.kinds and not self.takes_any:
            known = [keyword for keyword in self.kinds if keyword != "seed"]
            raise unknown("parameter", name, known)
        kind = self.kinds.get(name)
        if kind in ("int", "float") and isinstance(value, str) and any(map(str.isdigit, value[:2])):
            raise InputError(
                f"{name!r} takes a number, not the text {value!r}: "
                "write 0.5 or [1, 2], without quotes"
            )
        if kind == "int" and isinstance(value, float) and value.is_integer():
            return int(value)
        return float(value) if kind == "float" and type(value) is int else value


@dataclass(frozen=True)
class _Script:
    """A function that travels as the text of its file.

    A worker then needs no copy, and sees no later edit.
    """

    path: str
    source: bytes
    name: str

    def run(self) -> dict[str, Any]:
        """Run the file as a new module, so that no point sees what another left in its globals."""
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.insert(0, folder)  # as `python file.py` would
        module = sys.modules["__sweep__"] = ModuleType("__sweep__")
        module.__file__ = self.path
        exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        return vars(module)

    def __call__(self, **parameters: Any) -> Any:
        return self.run()[self.name](**parameters)


@dataclass(frozen=True)
class ExperimentTarget:
    """An experiment on one network. Its measures are the values of its claims."""

    name: str
    inputs: tuple[Path, ...]
    encoding: str | None

    @classmethod
    def of(cls, name: str, given: InputFiles) -> ExperimentTarget:
        """Check that the experiment exists, and reads any files that are given."""
        if not getattr(experiments.load(name), "READS_INPUT", False) and given.paths:
            raise InputError(f"the experiment {name} reads no input")
        return cls(name, _only_files(given, "an experiment"), given.encoding)

    def identity(self) -> Any:
        return self.name, [path.name for path in self.inputs], contents(self.inputs), self.encoding

    def __call__(self, *, seed: int, **parameters: Any) -> dict[str, float]:
        options = experiments.Options(
            parameters=parameters, inputs=self.inputs, encoding=self.encoding
        )
        claims = experiments.measure(self.name, seed, options).claims
        return {claim.name: claim.value for claim in claims}

    def adapt(self, name: str, value: Any) -> Any:
        if name == "networks":
            raise InputError("each point is one network: give `seeds` in place of `networks`")
        options = experiments.Options(parameters={name: value})
        settings = options.applied_to(experiments.load(self.name)).settings
        if name in settings:
            return value if isinstance(settings[name], list) else settings[name]
        # Which model an experiment loads shows only when it runs, but a slip of the keys can be
        # caught now.
        models = map(ss.load_model, shipped_models())
        known = dict.fromkeys(parameter for model in models for parameter in model.declared)
        if name not in known:
            raise unknown("setting or parameter", name, [*settings, *known], self.name)
        return value
