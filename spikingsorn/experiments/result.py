"""An experiment's tables, and the files that are made from them."""

import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from spikingsorn import plots
from spikingsorn.csv_text import read_csv, write_csv
from spikingsorn.errors import InputError
from spikingsorn.experiments.claim import Claim
from spikingsorn.experiments.registry import load

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Result:
    """The tidy `tables` of the experiment `name`.

    `record` holds its parameters, seeds and versions.
    """

    name: str
    tables: Tables
    record: dict[str, Any]

    @cached_property
    def claims(self) -> list[Claim]:
        """The experiment's claims, checked against the tables."""
        return load(self.name).claims(self.tables)

    @property
    def passed(self) -> bool:
        """Whether some claims are expected to hold, and all of those do."""
        verdicts = [claim.passed for claim in self.claims if claim.expected]
        return bool(verdicts) and all(verdicts)

    @property
    def summary(self) -> str:
        """The count of the claims that hold, in words."""
        expected = [claim for claim in self.claims if claim.expected]
        if not expected:
            return "No claim applies to these settings"
        known = sum(not claim.passed for claim in self.claims if not claim.expected)
        held = f"{sum(claim.passed for claim in expected)} of {len(expected)} claims hold"
        if not known:
            return held
        return f"{held}; {known} more {'is' if known == 1 else 'are'} known not to"

    @cached_property
    def notes(self) -> list[str]:
        """Findings that have no criterion."""
        experiment = load(self.name)
        return experiment.notes(self.tables) if hasattr(experiment, "notes") else []

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The figures by name, drawn from the tables."""
        with plots.style():
            return load(self.name).figures(self.tables)

    def save(self, folder: str | Path) -> None:
        """Write each table as CSV, results.json, and each figure as PNG and PDF into `folder`."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for key, table in self.tables.items():
            write_csv(table, folder / f"{key}.csv")
        summary = {
            "experiment": self.name,
            "revision": _revision(self.name),
            "passed": self.passed,
            "claims": [asdict(claim, dict_factory=_json_fields) for claim in self.claims],
            "notes": self.notes,
            **self.record,
            "tables": {key: _layout(table) for key, table in self.tables.items()},
        }
        text = json.dumps(summary, indent=2, ensure_ascii=False, default=str)
        (folder / "results.json").write_text(text + "\n", encoding="utf-8")
        for key, figure in self.figures.items():
            plots.save(figure, folder / f"{key}.png", folder / f"{key}.pdf")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read back what `save` wrote."""
        path = Path(folder) / "results.json"
        try:
            summary = json.loads(path.read_text(encoding="utf-8"))
            tables = {
                key: read_csv(path.with_name(f"{key}.csv"), layout["text_columns"])
                for key, layout in summary["tables"].items()
            }
            record = {key: summary[key] for key in ("parameters", "seeds", "versions")}
            name = summary["experiment"]
        except (FileNotFoundError, ValueError, KeyError) as error:
            raise InputError(
                f"{folder} holds no complete results ({error}); run the experiment first"
            ) from error
        if summary.get("revision", 1) != _revision(name):
            raise InputError(
                f"{folder} holds the tables of another protocol of {name}; run the experiment again"
            )
        return cls(name, tables, record)


def _revision(name: str) -> int:
    return getattr(load(name), "REVISION", 1)


def _layout(table: pd.DataFrame) -> dict[str, list[str]]:
    """Return what a CSV file forgets: which columns are text, even if they look like numbers."""
    text = table.select_dtypes(exclude=["number", "bool"])
    return {"text_columns": [str(column) for column in text]}


def _json_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON has no NaN."""

    def for_json(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {key: for_json(value) for key, value in fields}
