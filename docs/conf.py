"""Sphinx's settings for `make docs`.

The source folder is the repository's root, so that a link between the README, a page and a notebook
is the same relative path on the site and in plain Markdown.
"""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_tools"))

project = "spikingsorn"
release = installed_version(project)

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx_external_toc",
    "sphinxarg.ext",
    "field_lists",
    "mathml",
    "notebook_figures",
]

external_toc_path = "docs/_toc.yml"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "notebooks/*.ipynb"]
exclude_patterns = [".*", "**/.*", "site", "results"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
smartquotes = False  # it would turn the -- of an option into a dash

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_timeout = 900
nb_execution_raise_on_error = True
nb_merge_streams = True
nb_output_stderr = "remove"  # progress bars

default_role = "py:obj"
add_module_names = False
_SKLEARN_HOOKS = [
    f"set_{method}_request"
    for method in ("fit", "partial_fit", "transform", "inverse_transform", "score")
]
autodoc_default_options = {
    "exclude-members": ", ".join(["model_config", "Tables", *_SKLEARN_HOOKS]),
}
autodoc_member_order = "bysource"
# Each of these would evaluate annotations, which fails for names imported under TYPE_CHECKING.
autodoc_preserve_defaults = False
autodoc_use_type_comments = False
autodoc_typehints = "none"  # ArrayLike would be spelt out over three lines
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_numpy_docstring = False
python_maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_math_renderer = "mathml"
html_copy_source = False
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
