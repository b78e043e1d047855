"""Detects a bundle or marketplace that portkit built."""

from portkit.findings import DiagnosticRule, FatalError, Severity
from portkit.model.metadata import FORMAT_VERSION, Metadata
from portkit.model.paths import METADATA_FILE
from portkit.model.schemas import METADATA, get_validator
from portkit.read.directory import SourceDirectory
from portkit.read.metadata_v0_1 import infer_metadata
from portkit.read.violations import find_violations

INVALID_METADATA = DiagnosticRule(
    "invalid-metadata",
    Severity.ERROR,
    f"{METADATA_FILE} records how a bundle was built, so that `import` can recover its source. This one was edited, or "
    "written by a newer portkit.",
)


def find_metadata(directory: SourceDirectory, *, is_marketplace: bool) -> Metadata | None:
    """Return None unless `directory` is build output of the requested type. Raises `FatalError` if it is invalid."""
    if not directory.find_first_file([METADATA_FILE]):
        return infer_metadata(directory, is_marketplace=is_marketplace)
    fields = directory.read_config(METADATA_FILE)
    if fields.get("format") != FORMAT_VERSION:
        message = f"`format` must be {FORMAT_VERSION}"
        raise FatalError(
            INVALID_METADATA, fields.get_location("format"), message, "upgrade portkit, or build the bundle again"
        )
    for violation in find_violations(fields.data, get_validator(METADATA)):
        raise FatalError(
            INVALID_METADATA, fields.get_location(*violation.keys), violation.message, "build the bundle again"
        )
    metadata = Metadata.from_json(fields)
    return metadata if metadata.is_marketplace == is_marketplace else None
