import shutil

from portkit import resources
from portkit.read.adapter_tables import load_adapter_table


def test_table_is_derived_again_only_for_other_adapters(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    call_counts = []

    def count_calls():
        call_counts.append(len(call_counts) + 1)
        return call_counts[-1:]

    def load_with_adapter(directory_name, suffix):
        path = tmp_path / directory_name / "claude/adapter.yaml"
        path.parent.mkdir(parents=True)
        shutil.copy(resources.ADAPTERS / "claude/adapter.yaml", path)
        path.write_bytes(path.read_bytes() + suffix)
        monkeypatch.setattr(resources, "ADAPTER_SEARCH_PATH", [path.parent.parent])
        return load_adapter_table(count_calls)

    assert [load_with_adapter("a", b""), load_with_adapter("b", b""), load_with_adapter("c", b"#\n")] == [[1], [1], [2]]
