"""Settings of the manual. Build it with `make docs`."""

from importlib.metadata import version as version_of
from typing import Any

project, release = "geomot", version_of("geomot")
copyright = "The geomot developers"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
default_role = "literal"
myst_heading_anchors = 2
# The two ways of writing equations that GitHub renders too.
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]

autodoc_typehints = "none"
autodoc_default_options = {"members": True}
napoleon_use_ivar = True

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": "",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
    "notebook_extensions": set(),
}


def setup(app: Any) -> None:
    """Leave out the fields of named tuples, whose docstrings are only their positions."""

    def is_field(_app: Any, _kind: str, _name: str, member: Any, *_: Any) -> bool | None:
        return (member.__doc__ or "").startswith("Alias for field") or None

    app.connect("autodoc-skip-member", is_field)
