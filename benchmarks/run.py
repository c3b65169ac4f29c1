"""Print the benchmarks as Markdown tables: python benchmarks/run.py [SECTION ...] [--plot FILE.png]

Run it on an idle machine, and compare only figures from one run. It takes about 45 minutes.
"""

import argparse
import os

os.environ.setdefault(
    "OPENBLAS_NUM_THREADS", "1"
)  # idle BLAS threads spin on the core that a peer needs

import analyses
import device
import growth
import interfaces
import stepping
from matplotlib.figure import Figure

SECTIONS = {
    section.__name__: section
    for section in (
        stepping.sizes,
        stepping.threads,
        stepping.grown,
        stepping.models,
        stepping.variants,
        device.spiking,
        device.spiking_threads,
        device.scripts,
        growth.growth,
        interfaces.start,
        interfaces.live,
        interfaces.routes,
        interfaces.memory,
        analyses.analyses,
        analyses.comparison,
        analyses.estimators,
    )
}


def cell(value: object) -> str:
    if isinstance(value, float) and value < 1000:
        return f"{value:.3g}"
    return f"{value:,.0f}" if isinstance(value, int | float) else str(value)


def plot(rows: list[dict], path: str) -> None:
    """Draw the cost of a step against the size of the network."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    dense = [row for row in rows if row["units"] <= stepping.LARGEST_DENSE]
    for key, label, colour in (
        ("peer (µs/step)", "stock Brian2, expertly written", "0.45"),
        ("ours (µs/step)", "spikingsorn", "C3"),
    ):
        for part in (dense, rows[len(dense) :]):
            axes.loglog(
                [row["units"] for row in part],
                [row[key] for row in part],
                "o-",
                color=colour,
                label=label if part is dense else None,
            )
    for row in rows:
        axes.annotate(
            f"{row['ratio']:.1f}×",
            (row["units"], row["ours (µs/step)"]),
            (0, -14),
            textcoords="offset points",
            ha="center",
            color="C3",
            size=9,
        )
    axes.axvline(1.6 * stepping.LARGEST_DENSE, color="0.85", zorder=0)
    for x, text, side in (
        (1.5, "all-to-all inhibition", "right"),
        (1.7, "sparse inhibition", "left"),
    ):
        axes.text(
            x * stepping.LARGEST_DENSE,
            0.02,
            text,
            transform=axes.get_xaxis_transform(),
            ha=side,
            color="0.35",
            size=9,
        )
    axes.set(xlabel="Excitatory units", ylabel="Microseconds per step, one core", ylim=(0.12, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main() -> None:
    known = SECTIONS | {"headline": stepping.headline}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(known))
    parser.add_argument("--plot", metavar="FILE.png", help="draw the section `sizes`")
    args = parser.parse_args()
    if unknown := set(args.sections) - known.keys():
        parser.error(f"unknown sections: {', '.join(unknown)}")
    for name in args.sections or SECTIONS:
        print(f"\n### {known[name].__doc__}\n")
        rows = []
        for row in known[name]():
            if not rows:
                print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
            print(f"| {' | '.join(map(cell, row.values()))} |", flush=True)
            rows.append(row)
        if name == "sizes" and args.plot:
            plot(rows, args.plot)


if __name__ == "__main__":
    main()
