"""The `spikingsorn` command.

Each subcommand is a module here with `add_arguments(parser)` and `main(args) -> int`. A module
imports the heavy parts of the package inside `main`, so that `--help` answers at once.
"""

import argparse
import importlib
import io
import sys
import warnings
from collections.abc import Container, Sequence

from spikingsorn.errors import InputError, SimulationError

COMMANDS = {
    "run": "simulate a model and write an HDF5 file",
    "resume": "continue or extend a run",
    "report": "draw a run as an HTML page",
    "compare": "compare spontaneous with evoked activity in your own data",
    "reproduce": "repeat published experiments and check their claims",
    "sweep": "run a grid of parameters by seeds",
    "export": "write a C++ project that runs without Python",
    "describe": "list the models, or print one model's parameters and equations",
}


def make_parser(detailed: Container[str] = COMMANDS) -> argparse.ArgumentParser:
    """Return the parser of all commands.

    Only the `detailed` ones are imported, and have their arguments.
    """
    parser = argparse.ArgumentParser(
        prog="spikingsorn", description="Self-organizing recurrent networks (SORN)."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        sentence = f"{summary[0].upper()}{summary[1:]}."
        subparser = commands.add_parser(name, help=summary, description=sentence)
        if name in detailed:
            importlib.import_module(f"{__name__}.{name}").add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    args = make_parser(detailed=argv[:1]).parse_args(argv)
    module = importlib.import_module(f"{__name__}.{args.command}")
    args.argv = list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An ASCII terminal cannot show σ or users' accents.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = _show_note
        try:
            return module.main(args)
        except (InputError, SimulationError, OSError, MemoryError) as error:
            print(f"spikingsorn: error: {str(error) or 'out of memory'}", file=sys.stderr)
            return 1
        except KeyboardInterrupt as interrupt:
            print(f"spikingsorn: {str(interrupt) or 'interrupted'}", file=sys.stderr)
            return getattr(interrupt, "exit_status", 130)


def _show_note(message: Warning | str, *_: object, **__: object) -> None:
    print(f"spikingsorn: note: {message}", file=sys.stderr)
