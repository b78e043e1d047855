POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def test_lfs_pointer_is_reported_but_quotation_of_one_is_not(read_files):
    result = read_files({"plugin.yaml": "name: demo", "bin/server": POINTER, "notes.md": f"```\n{POINTER}```\n"})
    assert [(finding.rule.id, finding.subject) for finding in result.findings] == [("lfs-pointer", "bin/server")]
