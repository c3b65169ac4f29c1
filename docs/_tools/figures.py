"""Refresh the manual's figures.

The gallery's come from the results of `spikingsorn reproduce`, and the tutorials' from their code.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from spikingsorn.experiments import EXPERIMENTS

DOCS = Path(__file__).parents[1]
WIDTH = 1280  # pixels: about twice the site's column of text
COLOURS = 256  # fewer would shift the shades of a heat map


def shrink(source: Path, target: Path) -> None:
    """Write a copy of a figure that is small enough to keep in the repository."""
    image = Image.open(source).convert("RGB")
    image.thumbnail((WIDTH, 2 * WIDTH), Image.Resampling.HAMMING)
    # Unlike the default method, this one keeps colours that cover few pixels, as thin curves do.
    reduced = image.quantize(
        COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=100, dither=Image.Dither.NONE
    )
    reduced.save(target, optimize=True)
    print(f"{target.relative_to(DOCS.parent)}: {target.stat().st_size / 1000:.0f} kB")


def refresh_gallery(results: Path) -> list[str]:
    """Copy each experiment's main figure, and return the names of those that have none."""
    missing = []
    for name in EXPERIMENTS:
        source = results / name / f"{name}.png"
        if source.exists():
            shrink(source, DOCS / "figures" / source.name)
        else:
            missing.append(name)
    return missing


def refresh_tutorial(page: Path) -> None:
    """Run a tutorial's code, and copy the figures that it saves to the page's folder."""
    blocks = re.findall(
        r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=folder, check=True)
        for figure in Path(folder).glob("*.png"):
            shrink(figure, page.parent / figure.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--results", type=Path, help="the folder that `spikingsorn reproduce` wrote"
    )
    parser.add_argument(
        "--tutorials", type=Path, nargs="+", default=[], metavar="PAGE", help="the pages to run"
    )
    args = parser.parse_args()
    for tutorial in args.tutorials:
        refresh_tutorial(tutorial.resolve())
    if args.results and (absent := refresh_gallery(args.results)):
        sys.exit(f"{args.results} has no figure of: {' '.join(absent)}")
