"""From a program to C++ and to a library, each made once and then taken from the cache."""

import importlib.metadata
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from spikingsorn.engine import cache as build_cache
from spikingsorn.engine.child import Child
from spikingsorn.errors import SimulationError
from spikingsorn.model.program import Program

_CODEGEN = Path(__file__).parents[1] / "codegen"
TEMPLATES = _CODEGEN / "templates"
# No fast maths and no fused multiply-add, which would change bits. The other two only let loops vectorise.
FLAGS = ("-std=c++17", "-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno")
NATIVE = "-mcpu=native" if platform.machine() in ("arm64", "aarch64", "ppc64le") else "-march=native"


@dataclass(frozen=True)
class Generated:
    """A program's C++ source, with what the code generator found out.

    Attributes:
        variables: Each array of the state, in the library's order: dtype, unit, scalar, read and written.
        paths: The loop that each of a step's code objects got.
    """

    source: str
    variables: dict[str, dict[str, Any]]
    paths: dict[str, str]


def generate(program: Program, origin: str) -> Generated:
    """Return the C++ of a program. Only the first call for a structure starts Brian2, in a child process."""

    def build(folder: Path) -> None:
        child = Child()
        try:
            source, manifest = child.call("library.generate", program, origin)
        finally:
            child.close()
        (folder / "generated.json").write_text(json.dumps(manifest | {"source": source}))

    folder = build_cache.entry("source-" + build_cache.digest(program.fingerprint, _generator_version()), build)
    return Generated(**json.loads((folder / "generated.json").read_bytes()))


def find_compiler() -> list[str] | None:
    """Return the command of the C++ compiler: that in CXX, or else the first of g++, clang++ and c++."""
    for candidate in [os.environ["CXX"]] if os.environ.get("CXX", "").strip() else ["g++", "clang++", "c++"]:
        program, *options = shlex.split(candidate)
        if found := shutil.which(program):
            return [found, *options]
    return None


def compile_library(generated: Generated, compiler: list[str], threaded: bool) -> Path:
    """Return the path of the compiled library. Only the first call for a source calls the compiler."""
    # Options in CXX come last, so that they can override ours.
    command = [compiler[0], *FLAGS, NATIVE, "-shared", "-fPIC", *(["-fopenmp"] if threaded else []), *compiler[1:]]

    def build(folder: Path) -> None:
        (folder / "model.cpp").write_text(generated.source, encoding="utf-8")
        arguments = [*command, f"-I{TEMPLATES}", "model.cpp", "-o", "model.so"]
        result = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode or not (folder / "model.so").exists():
            lines = result.stderr.splitlines()
            shown = "\n".join([line for line in lines if "error" in line][:10] or lines[:10])
            remedy = "Set CXX to a compiler for C++17, or use the numpy backend"
            raise SimulationError(
                f"the compiler {compiler[0]} failed with status {result.returncode}. {remedy}.\n{shown}"
            )

    # The compiler's file stands for its version, so that a warm start need not call it.
    stat = Path(compiler[0]).stat()
    key = build_cache.digest(
        generated.source, _generator_version(), *command, f"{stat.st_size} {stat.st_mtime_ns}", _processor()
    )
    return build_cache.entry(f"library-{key}", build) / "model.so"


@cache
def _generator_version() -> str:
    files = sorted(path for path in _CODEGEN.rglob("*") if path.suffix in (".py", ".cpp", ".h"))
    return build_cache.digest(importlib.metadata.version("brian2"), *(path.read_bytes() for path in files))


@cache
def _processor() -> str:
    """Describe the CPU, since a cluster's nodes may share one cache but not their instruction sets."""
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return f"{platform.machine()} {platform.node()}"
    with info.open() as file:
        return " ".join(re.findall(r"^(?:flags|Features|model name|CPU part)\s*:.*", file.read(8192), re.M)[:2])
