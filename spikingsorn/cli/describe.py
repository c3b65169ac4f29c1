"""`spikingsorn describe`: list the shipped models, or print one."""

import argparse

from spikingsorn.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "model",
        nargs="?",
        metavar="MODEL",
        help="a shipped model, a TOML file or a run's HDF5 file",
    )
    options.add_settings(parser)


def main(args: argparse.Namespace) -> int:
    """Run the command."""
    import spikingsorn as ss
    from spikingsorn.compiler.build import describe

    if args.model is None:
        for name in ss.shipped_models():
            print(f"{name:16} {ss.load_model(name).description}")
        return 0
    if options.is_stored(args.model):
        model = ss.load_recording(args.model).model
    else:
        model = ss.load_model(args.model)
    print(describe(model.with_parameters(**dict(args.set))))
    return 0
