"""Skills without a manifest: a single skill, or a directory that contains several."""

from pathlib import PurePosixPath

from portkit.fields import Fields
from portkit.findings import FatalError, Report
from portkit.formats import frontmatter
from portkit.model import Plugin
from portkit.read.builder import PluginBuilder
from portkit.read.directory import SourceDirectory, decode_source_text
from portkit.read.normalize import create_slug


def read_plugin(directory: SourceDirectory, manifest: Fields, entry: Fields | None) -> Plugin:
    builder = PluginBuilder(directory, manifest, entry)
    if "SKILL.md" in builder.files:
        if name := _read_skill_name(builder):  # The directory is often a clone or a download, with an arbitrary name.
            builder.set_manifest(builder.manifest.merge_data({"name": name}))
        builder.move_skill("")
    else:
        skills = dict.fromkeys(PurePosixPath(path).parent for path in builder.files if path.endswith("/SKILL.md"))
        for skill in skills:
            if not any(parent in skills for parent in skill.parents):
                builder.move_skill(str(skill))
    return builder.build_plugin()


def _read_skill_name(builder: PluginBuilder) -> str:
    try:
        document = frontmatter.split_document(decode_source_text(builder.files["SKILL.md"].data, ""))
        return create_slug(str(frontmatter.parse_header(document, "", Report(), (), ["name"]).fields.get("name") or ""))
    except FatalError:
        return ""  # It is reported when the skill is read.
