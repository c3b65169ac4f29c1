"""docs/rules.md describes exactly the built-in rules."""

import inspect
import re
from pathlib import Path

import pytest

from spikingsorn.model.rules import BUILT_IN

PAGE = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))


def test_every_rule_has_a_section():
    assert SECTIONS.keys() == BUILT_IN.keys()


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_section_has_the_equation_name_source_options_and_defaults(name):
    rule, section = BUILT_IN[name](), SECTIONS[name]
    assert section.startswith("\n$$\n")
    assert f"**Name:** `{rule.name}`. **Source:** " in section
    for option in inspect.signature(BUILT_IN[name]).parameters.keys() - {"on"}:
        assert f"`{option}" in section
    for key, parameter in rule.parameters.items():
        assert re.search(rf"`{key}` = {re.escape(str(parameter.default))}[;.,]\s", section), key
