"""An HTML page that compares spontaneous with evoked activity, whatever their source."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spikingsorn.analysis.comparison import MEASURES, Comparison, compare_session, summarize
from spikingsorn.analysis.description import describe
from spikingsorn.analysis.session import make_session
from spikingsorn.analysis.surrogates import surrogate_rasters
from spikingsorn.csv_text import write_csv
from spikingsorn.plots import comparison_figures as figures
from spikingsorn.plots import findings
from spikingsorn.plots.canvas import style
from spikingsorn.plots.page import Section, format_numbers, require_html, write_page

TIME_SHUFFLES = 3


def write_comparison(
    path: str | Path,
    spontaneous: Any,
    evoked: Any,
    labels: Any = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Write the page of `analysis.compare_activity`, and return its table.

    The arguments are the same. The page's numbers go to a CSV file beside it: "page.measures.csv"
    for "page.html".
    """
    table, _ = write_findings(Path(path), spontaneous, evoked, labels, seed=seed, **options)
    return table


def measures_path(page: Path) -> Path:
    """Return where a page's numbers go.

    "spikes.csv" beside "spikes.html" could be the recording itself.
    """
    return page.with_suffix(".measures.csv")


def write_findings(
    path: Path,
    spontaneous: Any,
    evoked: Any,
    labels: Any = None,
    *,
    surrogates: int = 199,
    seed: int = 0,
    rest_epochs: Any = None,
    bin_width: Any = None,
    null: str = "coupling",
    progress: bool = True,
    threshold: str | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Do the work of `write_comparison`.

    Return the table, and the verdict with the cautions about the data.
    """
    require_html(path)  # now, and not after minutes of work
    session = make_session(spontaneous, evoked, labels, rest_epochs, bin_width)
    comparison = compare_session(session, surrogates, seed, null, progress)
    measures = comparison.table.assign(time_shuffle=_time_shuffle(comparison, seed))
    assemblies, statistics = _assemblies(comparison), describe(session)
    verdict = findings.verdict(comparison)

    with style():
        sections = [
            Section(
                "What the data show",
                lead=verdict,
                text=[findings.data_summary(session, threshold)],
                lists=findings.findings(comparison),
            ),
            Section(
                "Each value on its null",
                figures=[figures.nulls(comparison)],
                table=_readable(measures),
            ),
            Section(
                "States at rest", figures=[figures.states(comparison)], table=_labels(comparison)
            ),
            *_assembly_sections(comparison, assemblies),
            Section(
                "Activity", figures=[figures.overview(comparison)], table=format_numbers(statistics)
            ),
            Section("Method", text=findings.method(comparison)),
        ]
    write_page(path, "Spontaneous and evoked activity", sections)
    write_csv(_all_numbers(measures, assemblies, statistics), measures_path(path))
    return comparison.table, [verdict, *findings.data_cautions(session)]


def _time_shuffle(comparison: Comparison, seed: int) -> pd.Series:
    rest = comparison.session.rest.raster
    shuffles = surrogate_rasters(rest, TIME_SHUFFLES, seed, null="shuffle")
    return pd.DataFrame([summarize(comparison.resemblance(raster)) for raster in shuffles]).mean()


def _labels(comparison: Comparison) -> pd.DataFrame:
    session, size = comparison.session, len(comparison.session.alphabet)
    shares = np.bincount(comparison.scores.codes, minlength=size) / len(comparison.scores.codes)
    columns = {
        "#": np.arange(size) + 1,
        "Label": session.alphabet,
        "Evoked bins": [f"{count:,}" for count in np.bincount(session.codes)],
        "Share of states at rest": [f"{share:.3f}" for share in shares],
    }
    return pd.DataFrame(columns)


def _assemblies(comparison: Comparison) -> pd.DataFrame:
    """Return the assemblies' tests with their members.

    Those are the units that weigh more than in an even spread.
    """
    names, members = np.array(comparison.session.names), []
    for weights in comparison.resemblance.assemblies:
        strongest = np.argsort(-weights)
        count = np.count_nonzero(weights > len(names) ** -0.5)
        members.append(", ".join(names[strongest][:count]))
    table = comparison.assemblies.assign(units=members)
    return table.set_axis([f"assembly {number + 1}" for number in range(len(table))])


def _assembly_sections(comparison: Comparison, assemblies: pd.DataFrame) -> list[Section]:
    if assemblies.empty:
        return []
    text = (
        "Assemblies are independent components of the evoked activity. A gain that all units "
        "share is found as one, but the surrogates keep it. q is the p-value corrected for the "
        "number of assemblies (false discovery rate)."
    )
    table = _readable(assemblies).assign(
        q=assemblies.q.map("{:.3f}".format).array, Units=assemblies.units.array
    )
    return [
        Section("Assemblies", text=[text], figures=[figures.assemblies(comparison)], table=table)
    ]


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    table = table[table.p.notna()]
    columns = {
        "Measure": [
            MEASURES[name].title if name in MEASURES else name.replace(" ", "\xa0").capitalize()
            for name in table.index
        ],
        "Value": [f"{value:.4g}" for value in table.value],
        "Null": [f"{null:.4g}" for null in table.null],
        "95% of the null": [
            f"{low:.4g}\xa0to\xa0{high:.4g}"
            for low, high in zip(table.low, table.high, strict=True)
        ],
        "p": [f"{p:.3f}" for p in table.p],
    }
    if "time_shuffle" in table:
        columns["Time shuffle"] = [
            "" if np.isnan(value) else f"{value:.4g}" for value in table.time_shuffle
        ]
    return pd.DataFrame(columns)


def _all_numbers(
    measures: pd.DataFrame, assemblies: pd.DataFrame, statistics: pd.DataFrame
) -> pd.DataFrame:
    plain = chain.from_iterable(
        [(f"{name}, spontaneous", rest, rest_error), (f"{name}, evoked", evoked, evoked_error)]
        for name, rest, evoked, rest_error, evoked_error in statistics.itertuples(index=False)
    )
    described = pd.DataFrame(plain, columns=["measure", "value", "standard_error"])
    numbers = pd.concat([measures, assemblies, described.set_index("measure")])
    return numbers.rename_axis("measure").reset_index()
