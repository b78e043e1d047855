import pytest

from portkit.findings import FatalError, Report
from portkit.formats import frontmatter

# Each expands to about 20,000 values, which is below the limit.
ALIASES = f"[&a [{'x,' * 30}], &b [{'*a,' * 30}], [{'*b,' * 20}]"


def parse_header(header):
    return frontmatter.parse_header(frontmatter.split_document(f"---\n{header}---\n"), "f", Report())


def test_invalid_value_becomes_string_and_other_keys_are_parsed():
    header = parse_header(f"description: Use when: asked\nlist: {ALIASES}]\n")
    assert header.fields["description"] == "Use when: asked"
    assert len(header.fields["list"][2]) == 20


def test_invalid_value_that_is_only_a_comment_is_empty():
    document = frontmatter.split_document("---\ntools:#\x01\nname: a\n---\n")
    header = frontmatter.parse_header(document, "a.md", Report(), known=["tools"])
    assert (header.fields.data, header.invalid_keys) == ({"tools": "", "name": "a"}, {"tools"})


@pytest.mark.parametrize("ending", ["]", ", *undefined]", f", '{'x' * 2000}', @]"], ids=["valid", "alias", "token"])
def test_expansion_limit_covers_all_keys_of_invalid_header(ending):
    with pytest.raises(FatalError) as error:
        parse_header("description: a: b\n" + "".join(f"key{index}: {ALIASES}{ending}\n" for index in range(5)))
    assert error.value.finding.rule.id == "limit"
