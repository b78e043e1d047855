"""Paths and path patterns that the readers and the renderers share."""

BRIDGE_DIRECTORY = ".portkit-bridge"
BUNDLE_README = "PLUGIN.md"
MARKETPLACE_README = "README.md"
METADATA_FILE = ".portkit-metadata.json"
PACKAGE_JSON = "package.json"
PERMISSIONS_FILE = "permissions.yaml"
SKILL_POLICY = "agents/openai.yaml"  # relative to the skill's directory

RELATIVE_PATH_PATTERN = r"(?<![\w./}>@-])[\w.@-]++(?:/[\w.@-]*[\w@-]|/\.\.?(?=/))++"
