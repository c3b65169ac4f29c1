"""Refresh the tables of claims in the results pages: tables.py RESULTS

RESULTS is the folder that `spikingsorn reproduce` wrote. Under each experiment's heading, the table
that begins with HEADER is replaced. A column "Reference" is kept.
"""

import re
import sys
from pathlib import Path

from spikingsorn.experiments import EXPERIMENTS, Claim, Result

DOCS = Path(__file__).parents[1]
HEADER = "| Claim | Criterion | Control |"


def typeset(text: str) -> str:
    """Return numbers and bounds with the signs of print."""
    return re.sub(r"(?<![\w)])-(?=\d)", "−", text).replace(">=", "≥").replace("<=", "≤")


def outcome(claim: Claim) -> str:
    """Return a claim's value, with its effect and interval if it has a control."""
    text = f"{claim.value:.3g}"
    if effect := claim.effect:
        text += "" if f"{effect.value:.3g}" == text else f"; effect {effect.value:.3g}"
        text += f" ({effect.low:.3g} to {effect.high:.3g})"
    return (
        text if claim.passed else f"**{text}, {'fails' if claim.expected else 'not reproduced'}**"
    )


def table(result: Result, old: str) -> str:
    """Return a result's table, with the references of the old one."""
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in old.splitlines()
    )
    references = {row[0]: row[-1] for row in rows} if header[-1] == "Reference" else None
    seeds = result.record["seeds"]
    lines = [[*header[:3], f"Seeds {seeds[0]} to {seeds[-1]}", *header[4:]]]
    for claim in sorted(result.claims, key=lambda claim: claim.kind):
        cells = [claim.name, typeset(claim.criterion), claim.control or "", typeset(outcome(claim))]
        lines.append(cells if references is None else [*cells, references.get(claim.name, "")])
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([head, "|---" * len(header) + "|", *body, ""])


def refresh(page: Path, results: Path) -> None:
    """Rewrite the tables of one page."""
    text = page.read_text(encoding="utf-8")
    for name in EXPERIMENTS:
        section = rf"^## {name}\n(?:(?!^## ).*\n)*?(?P<table>{re.escape(HEADER)}.*\n(?:\|.*\n)*)"
        if found := re.search(section, text, re.MULTILINE):
            start, end = found.span("table")
            text = text[:start] + table(Result.load(results / name), found["table"]) + text[end:]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for each in DOCS.glob("results*.md"):
        refresh(each, Path(sys.argv[1]))
