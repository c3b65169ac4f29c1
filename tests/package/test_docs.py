"""The manual's code runs, its links lead somewhere, and the public interface is documented."""

import inspect
import re
from pathlib import Path

import pytest
import specimens

import spikingsorn as ss
from spikingsorn.stimuli.cues import MixedCues
from spikingsorn.stimuli.timed import Timed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def found_in(page, pattern):
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def code_of(page):
    return "\n".join(found_in(page, r"^```python\n(.*?)^```"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if code_of(page)], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path):
    # A TOML block whose first line is a comment with a file's name is that file.
    for name, text in found_in(page, r"^```toml\n# (\S+\.toml)\n(.*?)^```"):
        (tmp_path / name).write_text(text, encoding="utf-8")
    printed = specimens.python(code_of(page) + "\nprint('finished')", cwd=tmp_path)
    assert printed.endswith("finished\n")
    if page.parent.name == "tutorials":
        assert [figure.name for figure in tmp_path.glob("*.png")] == [f"{page.stem}.png"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_gallery_shows_every_experiment():
    gallery = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    shown = re.findall(r"\]\(figures/(.+)\.png\)", gallery)
    assert sorted(shown) == sorted(ss.experiments.EXPERIMENTS)


def public_interface(*modules):
    """Return the modules' public functions and classes, and those classes' public methods."""
    public = [getattr(module, name) for module in modules for name in module.__all__]
    methods = [
        member
        for kind in filter(inspect.isclass, public)
        for name, member in vars(kind).items()
        if not name.startswith("_") and inspect.isfunction(member)
    ]
    return list(filter(callable, public + methods))


def test_every_public_function_has_a_docstring():
    public = public_interface(ss, ss.stimuli, ss.analysis, ss.coding, ss.plots)
    assert [thing for thing in public if not inspect.getdoc(thing)] == []


def test_every_public_signature_can_be_shown():
    """A notebook's `?` needs the annotations, which may name what only a type checker imports."""
    public = public_interface(ss, ss.stimuli, ss.rules, ss.analysis, ss.coding, ss.plots)
    for thing in [*public, Timed, Timed.at, MixedCues]:
        if not (inspect.isclass(thing) and issubclass(thing, BaseException)):
            inspect.signature(thing)
