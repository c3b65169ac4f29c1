"""One HTML page for the results of any number of experiments."""

import inspect
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from spikingsorn import plots
from spikingsorn.experiments.registry import EXPERIMENTS, load
from spikingsorn.experiments.result import Result

_COLUMNS = ["Claim", "Kind", "Value", "Criterion", "Effect", "Verdict"]
_SPREADS = (
    "Error bars are standard deviations, "
    "and an effect has its 95% confidence interval over the networks."
)


def write_page(results: Iterable[Result], path: str | Path) -> None:
    """Write the method, claims and figures of each result as one self-contained HTML page."""
    plots.write_page(path, "Reproduced experiments", [_section(result) for result in results])


def _section(result: Result) -> plots.Section:
    _title, *method = (inspect.getdoc(load(result.name)) or "").split("\n\n")
    remarks = [f"{claim.name}: {claim.remark}" for claim in result.claims if claim.remark]
    seeds = result.record["seeds"]
    rows = [
        (
            claim.name,
            claim.kind,
            f"{claim.value:.4g}",
            claim.criterion,
            claim.comparison,
            claim.verdict,
        )
        for claim in result.claims
    ]
    return plots.Section(
        title=result.name,
        lead=EXPERIMENTS[result.name],
        text=[*method, *result.notes, *remarks, f"Seeds: {seeds[0]} to {seeds[-1]}. {_SPREADS}"],
        figures=list(result.figures.values()),
        table=pd.DataFrame(rows, columns=_COLUMNS),
        verdict=result.summary,
        failed=not result.passed,
    )
