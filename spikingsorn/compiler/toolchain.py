"""Finding the C++ compiler, and turning generated source into a library with it."""

import os
import platform
import re
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

from spikingsorn import cache as build_cache
from spikingsorn.errors import InputError, SimulationError

TEMPLATES = Path(__file__).with_name("templates")
# No fast maths and no fused multiply-add, which would change bits. The last two flags only let
# loops vectorise.
FLAGS = ("-std=c++17", "-O3", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno")
NATIVE = (
    "-mcpu=native" if platform.machine() in ("arm64", "aarch64", "ppc64le") else "-march=native"
)
_PROBE = "#include <optional>\n#include <thread>\nstd::optional<std::thread> probe;\n"


def find_compiler() -> list[str] | None:
    """Return the C++ compiler's command: that in CXX, or the first of g++, clang++ and c++."""
    named = os.environ.get("CXX", "").strip()
    if not named:
        found = next(filter(None, map(shutil.which, ("g++", "clang++", "c++"))), None)
        return [str(Path(found).absolute())] if found else None
    try:
        words = shlex.split(named)
    except ValueError as error:
        raise InputError(f"CXX={named} is not a command: {error}") from None
    if not (found := shutil.which(words[0])):
        raise InputError(
            f"CXX names {words[0]}, which was not found. "
            "Correct or unset it, or use the numpy backend"
        )
    # The compiler runs in another folder, where a relative path would mean something else.
    rest = [
        str(Path(word).absolute()) if os.sep in word and shutil.which(word) else word
        for word in words[1:]
    ]
    return [str(Path(found).absolute()), *rest]


def compile_library(source: str, compiler: list[str]) -> Path:
    """Return the path of the compiled library. Only the first call for a source compiles it."""
    programs, options = _split(compiler)
    # Options in CXX come last, so that they can override ours.
    command = [*programs, *FLAGS, NATIVE, "-shared", "-fPIC", "-pthread", *options]

    def build(folder: Path) -> None:
        if (complaint := _compile(command, source, folder)) is None:
            return
        name = shlex.join(programs)
        if (basic := _compile(command, _PROBE, folder)) is not None:
            remedy = "Set CXX to a compiler for C++17, or use the numpy backend"
            raise SimulationError(f"the compiler {name} failed. {remedy}.\n{basic}")
        kept = build_cache.cache_folder() / f"failed-{key}.cpp"
        kept.write_text(source, encoding="utf-8")
        raise SimulationError(
            f"the C++ that spikingsorn generated for this model did not compile, although {name} "
            "works. Unless memory or disk space ran out, this is a bug in spikingsorn: "
            f"please report it with {kept}. "
            f"The numpy backend runs the model meanwhile.\n{complaint}"
        )

    # The programs' files stand for their versions, so that a warm start need not call them.
    files = [Path(found).stat() for found in map(shutil.which, programs) if found]
    versions = [f"{file.st_size} {file.st_mtime_ns}" for file in files]
    key = build_cache.digest(source, _headers(), *command, *versions, _processor())
    return build_cache.entry(f"library-{key}", build) / "model.so"


def _split(compiler: list[str]) -> tuple[list[str], list[str]]:
    """Part a command such as `nice -n 5 ccache g++ -g` before the compiler's own options."""
    is_option = [word.startswith("-") for word in compiler]
    last_program = max(
        (k for k, word in enumerate(compiler) if not is_option[k] and shutil.which(word)), default=0
    )
    end = next((k for k in range(last_program, len(compiler)) if is_option[k]), len(compiler))
    return compiler[:end], compiler[end:]


def _compile(command: list[str], source: str, folder: Path) -> str | None:
    """Make model.so in `folder`, or return the compiler's complaint."""
    (folder / "model.cpp").write_text(source, encoding="utf-8")
    arguments = [*command, f"-I{TEMPLATES}", "model.cpp", "-o", "model.so"]
    result = subprocess.run(
        arguments, cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )
    if result.returncode == 0 and (folder / "model.so").exists():
        return None
    lines = result.stderr.splitlines()
    errors = [line for line in lines if "error" in line]
    return (
        "\n".join((errors or lines)[:10])
        or f"It ended with status {result.returncode} and made no library."
    )


@cache
def _headers() -> str:
    return build_cache.digest(*(path.read_bytes() for path in sorted(TEMPLATES.glob("sorn/*.h"))))


@cache
def _processor() -> str:
    """Describe the CPU, since a cluster's nodes may share a cache but not an instruction set."""
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return f"{platform.machine()} {platform.node()}"
    with info.open() as file:
        return " ".join(
            re.findall(r"^(?:flags|Features|model name|CPU part)\s*:.*", file.read(8192), re.M)[:2]
        )
