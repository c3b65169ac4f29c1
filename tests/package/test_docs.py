"""The manual's code runs, its links lead somewhere, and the public interface is documented."""

import inspect
import re
from pathlib import Path

import pytest
import specimens

import spikingsorn as ss

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def code_of(page):
    return "\n".join(
        re.findall(
            r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
        )
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_of(page)], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path):
    # A TOML block whose first line is a comment with a file's name is that file.
    for name, text in re.findall(
        r"^```toml\n# (\S+\.toml)\n(.*?)^```",
        page.read_text(encoding="utf-8"),
        re.DOTALL | re.MULTILINE,
    ):
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert specimens.python(code_of(page) + "\nprint('finished')", cwd=tmp_path).endswith(
        "finished\n"
    )
    if page.parent.name == "tutorials":
        assert [figure.name for figure in tmp_path.glob("*.png")] == [f"{page.stem}.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_gallery_shows_every_experiment():
    shown = re.findall(
        r"\]\(figures/(.+)\.png\)", (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    )
    assert sorted(shown) == sorted(ss.experiments.EXPERIMENTS)


def test_every_public_function_has_a_docstring():
    public = [
        getattr(module, name)
        for module in (ss, ss.stimuli, ss.analysis, ss.coding, ss.plots)
        for name in module.__all__
    ]
    members = [
        m
        for c in public
        if inspect.isclass(c)
        for name, m in vars(c).items()
        if name[0] != "_" and inspect.isfunction(m)
    ]
    assert [
        thing for thing in public + members if callable(thing) and not inspect.getdoc(thing)
    ] == []
