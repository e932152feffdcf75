"""Sphinx's settings for the manual. docs/architecture.md has the command that builds it.

The source folder is the repository itself, so a relative link means the same on the site as in the
Markdown. The pages hold no syntax of Sphinx's: `expand` adds it as each one is read.
"""

import re

import swarm

project = "swarmtune"
release = swarm.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
source_suffix = {".md": "markdown", ".yaml": "markdown"}
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "reports/**.md",
    "conf/**.yaml",
    "swarm/**.md",
    "swarm/**.yaml",
]
exclude_patterns = [".*", "build", "data", "runs", "mlartifacts", "benchmarks/cache"]
# Reports and YAML files are reached by links, and would only crowd the navigation.
suppress_warnings = ["toc.not_included"]
myst_heading_anchors = 3
smartquotes_action = "D"  # Dashes only: a quoted "value" in a docstring must stay as it is typed.

default_role = "code"  # Docstrings put code in single backticks, as Markdown does.
autodoc_default_options = {"exclude-members": "of_each_problem, set_fit_request"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"swarmtune {release}"
html_extra_path = ["index.html"]
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False


# By default a class shows every public method that has a docstring. These show only the ones named,
# since their other methods serve the library itself.
BUILT_IN_ALGORITHMS = "CMAES Cascade Cuckoo Grid Guided Hybrid PSO PSOPlus Random TPE"
SETTINGS = "Bits Case Choice Earlier EpochPruner Equal Float Int Plan Stop Tracking Workers"
SHOWN_METHODS = dict.fromkeys(f"{BUILT_IN_ALGORITHMS} {SETTINGS} SwarmSampler".split(), "") | {
    "Search": "ask, tell, done, result",
    "SwarmClassifier": "fit, predict, predict_proba, save",
    "SwarmRegressor": "fit, predict, save",
}
# Users are given these and never make them, so their constructors' arguments are not shown.
RETURNED = {"Clusters", "CurveFit", "Evaluations", "Result", "Scored", "SearchContext", "Trial"}


def navigation(readme: str) -> str:
    """The site's menu: a section for each table under the README's heading "Manual"."""
    sections = []
    for table in re.findall(r"(?:^\|.*\n)+", readme.partition("\n## Manual\n")[2], re.MULTILINE):
        caption, _, *pages = (row.split("|")[1].strip() for row in table.splitlines())
        entries = [re.sub(r"\[(.+)\]\((.+)\.md\)", r"\1 <\2>", page) for page in pages]
        sections += ["```{toctree}", ":hidden:", f":caption: {caption}", *entries, "```"]
    return "\n".join(sections)


def documented(name: str) -> str:
    """The directive that shows the docstring of `swarm.<name>`."""
    if not isinstance(getattr(swarm, name), type):
        lines = [f".. autofunction:: swarm.{name}"]
    else:
        methods = SHOWN_METHODS.get(name)
        members = ":no-members:" if methods == "" else f":members: {methods or ''}"
        signature = "()" if name in RETURNED else ""
        lines = [f".. autoclass:: swarm.{name}{signature}", f"   {members}"]
    return "\n".join(["```{eval-rst}", *lines, "```"])


def expand(app, page: str, source: list[str]) -> None:
    """Give the README its menu and the reference its docstrings, and make YAML files pages."""
    if app.env.doc2path(page).suffix == ".yaml":
        source[0] = f"# {page}.yaml\n\n```yaml\n{source[0]}```\n"
    elif page == root_doc:
        source[0] += f"\n{navigation(source[0])}\n"
    elif page == "docs/api":
        listed = re.compile(r"^- `swarm\.(\w+)`.*", re.MULTILINE)
        source[0] = listed.sub(lambda item: documented(item[1]), source[0])


def setup(app) -> None:
    app.connect("source-read", expand)
