"""From a model to its layout, program and C++, made once for each structure and then cached."""

import importlib.metadata
import json
from functools import cache, cached_property
from pathlib import Path

from pydantic import TypeAdapter

from spikingsorn import cache as build_cache
from spikingsorn import child
from spikingsorn.compiler.layout import Layout
from spikingsorn.compiler.program import Program
from spikingsorn.compiler.structure import Structure, structure_of
from spikingsorn.errors import InputError
from spikingsorn.model import Model

_adapter = cache(TypeAdapter)


class Build:
    """What the compiler made of a structure. Only what a backend asks for is parsed."""

    def __init__(self, structure: Structure, files: dict[str, str]) -> None:
        self.structure, self._files = structure, files
        self.source, self.description = files["model.cpp"], files["description.txt"]
        self.layout: Layout = _adapter(Layout).validate_json(files["layout.json"])

    @cached_property
    def program(self) -> Program:
        """The blocks of statements that the source was written from."""
        return _adapter(Program).validate_json(self._files["program.json"])


def build(model: Model) -> Build:
    """Return a model's build. The first call for a structure starts Brian2, in a child process."""
    structure = structure_of(model)
    if script := model.script:
        return _of_script(structure, json.dumps(script["program"]), json.dumps(script["layout"]))

    def fill(folder: Path) -> None:
        try:
            files = child.call(_generate, structure)
        except InputError as error:
            raise type(error)(f"{model.origin or model.name}: {error}") from None
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")

    key = build_cache.digest(structure.fingerprint, compiler_version())
    folder = build_cache.entry(f"source-{key}", fill)
    files = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    return Build(structure, files)


def describe(model: Model) -> str:
    """Return what `spikingsorn describe` prints: parameters, variables and ordered statements."""
    lines = [f"{model.name}: {model.description}".removesuffix(": "), "", "Parameters"]
    width = max(map(len, model.declared))
    for name, value in model.parameters.items():
        declared = model.declared[name]
        choices = f" ({', '.join(declared.choices)})" if declared.choices else ""
        shown = f"{value:g}" if isinstance(value, float) else "none" if value is None else value
        lines.append(f"  {name:{width}}  {shown!s:12} {declared.doc}{choices}".rstrip())
    lines += ["", f"Rules: {', '.join(model.rule_names) or 'none'}"]
    lines += [f"Signals: {', '.join(model.signals)}"] if model.signals else []
    return "\n".join([*lines, build(model).description])


@cache
def compiler_version() -> str:
    """Return a hash of Brian2's version and of the compiler's own files."""
    paths = sorted(Path(__file__).parent.rglob("*"))
    sources = [path.read_bytes() for path in paths if path.suffix in (".py", ".cpp", ".h")]
    return build_cache.digest(importlib.metadata.version("brian2"), *sources)


def _of_script(structure: Structure, program: str, layout: str) -> Build:
    from spikingsorn.compiler.cpp import write_source

    parsed: Program = _adapter(Program).validate_json(program)
    lines = ["", "Each step, in this order"]
    for block in parsed.step:
        lines.append(f"  {block.name}")
        lines += [f"      {s.name} {s.operator} {s.expression}" for s in block.statements]
    files = {"program.json": program, "layout.json": layout, "description.txt": "\n".join(lines)}
    return Build(structure, files | {"model.cpp": write_source(parsed)})


def _generate(structure: Structure) -> dict[str, str]:
    from spikingsorn.compiler.cpp import write_source
    from spikingsorn.compiler.lowering.generate import generate

    program, layout, description = generate(structure)
    return {
        "model.cpp": write_source(program),
        "layout.json": _adapter(Layout).dump_json(layout).decode(),
        "program.json": _adapter(Program).dump_json(program).decode(),
        "description.txt": description,
    }
