"""The GitHub Actions workflow that `portkit init` offers."""

import json
import re
from importlib.metadata import distributions
from pathlib import Path

lazy import jinja2

from portkit.adapters import load_adapter
from portkit.resources import list_target_names

WORKFLOW_PATH = ".github/workflows/portkit.yml"

# A URL that a runner can fetch: https, with no credentials or query, and nothing that would end a quoted string.
_PUBLIC_URL_PATTERN = re.compile(r"git\+https://[\w.:-]+/[\w./~%-]+@[0-9a-f]+(#subdirectory=[\w./-]+)?")


def render_workflow(install_source: str | None = None) -> str:
    """`install_source` is what pip installs unless the repository sets PORTKIT_SOURCE."""
    # Jinja's default delimiters conflict with GitHub's expressions.
    environment = jinja2.Environment(
        variable_start_string="<<", variable_end_string=">>", keep_trailing_newline=True, trim_blocks=True
    )
    template = environment.from_string(Path(__file__).with_name("workflow.yml.j2").read_text("utf-8"))
    branches = filter(None, (load_adapter(target).release_branch for target in list_target_names()))
    return template.render(
        portkit=install_source or find_install_source(), branches=[branch.format(plugin="*") for branch in branches]
    )


def find_install_source() -> str | None:
    """Return the git URL and commit that portkit was installed from, in pip's syntax, if a CI runner can use them."""
    record = next((distribution.read_text("direct_url.json") for distribution in distributions(name="portkit")), None)
    origin = json.loads(record or "{}")
    if not (revision := origin.get("vcs_info")):
        return None
    url = f"{revision['vcs']}+{origin['url']}@{revision['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        url += f"#subdirectory={subdirectory}"
    return url if _PUBLIC_URL_PATTERN.fullmatch(url) else None
