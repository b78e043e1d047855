"""Parses a source file without the normalization that a reader applies."""

from portkit.findings import Report
from portkit.formats import frontmatter
from portkit.formats.frontmatter import Header
from portkit.read.directory import decode_source_text, parse_config


def parse_document(data: bytes, path: str) -> Header:
    """Parse a Markdown file's frontmatter, or a whole JSON, YAML or TOML file. Raises `FatalError`."""
    if path.endswith((".md", ".mdc")):
        return frontmatter.parse_header(frontmatter.split_document(decode_source_text(data, path)), path, Report())
    return Header(parse_config(data, path, Report()))
